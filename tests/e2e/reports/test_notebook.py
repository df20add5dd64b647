"""`%load_ext vramtrace` and `%%vramtrace` in a real kernel that was started untraced."""

import re

import pytest
from browser import Browser
from harness import PYTHON_PATH, SOURCES, Sandbox, torch_python

pytestmark = pytest.mark.pytorch

LOOP = """%%vramtrace
for i in range({}):
    history.append(torch.empty(1 << 22, device='cuda'))
    torch.empty(1 << 24, device=0)  # <script>alert(1)</script>
len(history)"""
CELLS = [
    "import torch\nfrom training import Training, figures\nt = Training(); t.step(); history = []",
    "%load_ext vramtrace",
    LOOP.format(2),
    "\n" + LOOP.format(3).replace("\n", " \r\n"),
    "%%vramtrace\ndef fail():\n    large = torch.empty(3 << 30, device='cuda')\n"
    "    return large + 1\nfail()",
    "%%vramtrace\nimport asyncio; await asyncio.sleep(0)",
    "%%vramtrace --peak\nt.step()",
    "t.step(); torch.cuda.empty_cache(); figures()",
    "import vramtrace; vramtrace.summary()",
]


@pytest.fixture(scope="module", params=[("NEWEST_TORCH", True), ("OLDER_TORCH", False)], ids=str)
def notebook(request, tmp_path_factory):
    wheel, expandable = request.param
    box = Sandbox(tmp_path_factory.mktemp("notebook"))
    box.use_clients()
    box.env |= {
        "PYTHONPATH": f"{PYTHON_PATH}:{SOURCES / 'late'}:{box.env['PYTHONPATH']}",
        "PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expandable}",
        "IPYTHONDIR": str(box.folder),
        "JUPYTER_RUNTIME_DIR": str(box.folder),
    }
    runner = SOURCES / "python_package/runs_cells.py"
    return box, box.run(*torch_python(wheel), runner, *CELLS).stdout


def test_a_cell_shows_its_value_its_peak_and_what_keeps_the_rest(notebook):
    _, output = notebook
    assert re.search(
        r"\n5\n+cuda:0  peak \S+ MiB \(\+112.0 MiB\), at Cell In\[4\]:4; "
        r"\S+ MiB in use now \(\+48.0 MiB\)",
        output,
    )
    assert re.search(
        r"left 32.0 MiB behind:\n.*\n +32.0 MiB +2 +history\[\*\] +Cell In\[3\]:3 ", output
    )
    assert re.search(r"left 48.0 MiB behind:\n.*\n +48.0 MiB +3 +history\[\*\]", output)
    assert "The cell allocated and freed nothing." in output


def test_an_out_of_memory_shows_its_cause_and_that_the_traceback_keeps_it(notebook):
    _, output = notebook
    assert re.search(
        r"CUDA out of memory.*\n+OUT OF MEMORY on cuda:0.*\n  cause: live blocks fill", output
    )
    assert re.search(r"wanted 12.00 GiB for float32\[3221225472\] at Cell In\[5\]:4 ", output)
    assert re.search(r"12.00 GiB +1 +sys.last_\w+ -> traceback\n.*set sys.last_traceback", output)


def test_the_figures_are_pytorchs_and_the_summary_is_the_first_screen(notebook):
    box, output = notebook
    [(ours, theirs)] = re.findall(r"^\((\[\d+, \d+\]), (\[\d+, \d+\])\)$", output, re.MULTILINE)
    assert ours == theirs
    assert re.search(r"\nvramtrace: .*ipykernel_launcher(.*\n)+run: ", output)
    assert box.json("summary")["complete"]


def test_in_a_browser_the_cells_text_stays_text_and_nothing_is_fetched(notebook):
    box, _ = notebook
    file = box.folder / "outputs.html"
    file.write_text(f"<!doctype html><meta charset=utf-8>{file.read_text()}")
    browser = Browser()
    try:
        browser.open(file)
        browser.assert_quiet()
        assert browser.each("script") == []
        assert len(browser.each("pre")) == 4
        assert "  # <s" in browser.each("pre")[0]
        heights = browser.each("svg path", "it.getBBox().height")
        assert len(heights) == 3 * 2
        assert all(
            in_use <= reserved == 110 for reserved, in_use in zip(heights[::2], heights[1::2])
        )
    finally:
        browser.driver.quit()
