"""The Python package, against PyTorch's counters, a real Jupyter kernel and a real pytest."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import MIB, PYTHON_PATH, SOURCES, line_of, parse_log, prerequisite, torch_python

pytestmark = pytest.mark.pytorch

SCRIPTS = SOURCES / "python_package"
TENSOR = "<class 'torch.Tensor'>"


@pytest.fixture
def box(box):
    box.use_clients()
    box.env["PYTHONPATH"] = f"{PYTHON_PATH}:{box.env['PYTHONPATH']}"
    return box


@pytest.fixture
def python():
    return torch_python("NEWEST_TORCH")


def track(box, python, detail, how):
    (box.folder / "logs").mkdir()
    output = box.trace(*python, SCRIPTS / "written_for_memtracker.py", detail, how=how).stdout
    [log] = (box.folder / "logs").iterdir()
    assert re.fullmatch(r"\d\d-[A-Z][a-z]{2}-\d\d-\d\d:\d\d:\d\d-gpu_mem_track.txt", log.name)
    return output, log.read_text()


@pytest.mark.parametrize("how", ["launcher", "by itself"])
def test_a_script_for_memtracker_gets_its_log_without_its_defects(box, python, how):
    output, log = track(box, python, "detail", how)
    script = SCRIPTS / "written_for_memtracker.py"
    totals = "Total Tensor Used Memory:0.0    Mb Total Allocated Memory:0.0    Mb"
    start = f"{script} line {line_of(script, '# start')}: <module>"
    header, rest = log.split("\n", 1)
    assert re.fullmatch(rf"GPU Memory Track \| \d\d-\w+-\d\d-[\d:]{{8}} \| {totals}", header)
    assert rest.startswith(
        f"\n\nAt {start:<50} {totals}\n\n"
        f"+ | 2 * Size:(1024, 1024)         | Memory: 8.0 M | {TENSOR} | torch.float32\n"
        f"+ | 1 * Size:(10,)                | Memory: 0.000038 M | {TENSOR} | torch.float32\n\nAt "
    )
    _, _, odd_types, gradient = parse_log(log)
    assert odd_types.rows == [
        ("+", "1", "(1048576,)", "2.0", TENSOR, "torch.int16"),
        ("+", "1", "(131072,)", "1.0", TENSOR, "torch.complex64"),
    ]
    assert (odd_types.line, odd_types.tensors) == (line_of(script, "# odd types"), 11)
    assert [row[:3] for row in gradient.rows] == [
        ("+", "1", "(1024, 1024)"),
        ("-", "1", "(1048576,)"),
        ("-", "1", "(131072,)"),
        ("-", "1", "(10,)"),
    ]
    assert output.splitlines() == [
        *["torch.Size([1024, 1024]) torch.float32 4.0"] * 2,
        "torch.Size([1048576]) torch.int16 2.0",
        "torch.Size([131072]) torch.complex64 1.0",
        f"torch.Size([10]) torch.float32 {40 / MIB}",
    ]


def test_without_detail_the_log_has_totals_alone(box, python):
    _, log = track(box, python, "totals", how="preload")
    assert [(entry.rows, entry.tensors) for entry in parse_log(log)] == [
        ([], total) for total in (0, 8, 11, 12)
    ]


@pytest.mark.parametrize("version", ["NEWEST_TORCH", "OLDER_TORCH"])
def test_regions_agree_with_pytorch_and_with_the_summary(box, version):
    output = box.trace(*torch_python(version), SCRIPTS / "regions.py").stdout
    assert [line.split() for line in output.splitlines()[:3]] == [
        ["outer", "on", "cuda:0", "Before", "After", "Diff", "Peak"],
        ["tensors", "20.0", "MiB", "40.0", "MiB", "+20.0", "MiB", "120.0", "MiB"],
        ["driver", "total", "512.0", "MiB", "512.0", "MiB", "0", "B", "512.0", "MiB"],
    ]
    assert re.search(r"\nprocess memory .*iB.*\nsystem memory .*iB", output)
    assert re.search(r"\n +32.0 MiB +512.0 MiB .* allocated_bytes +all", output)
    assert re.search(r"process: RSS [\d.]+ .iB, VMS [\d.]+ .iB", output)

    [process] = box.json("summary", "--device", "cuda:0")["processes"]
    peaks = {row["name"]: row["peak_bytes"] // MIB for row in process["regions"]}
    assert peaks == {
        **{"outer": 120, "inner": 80, "emptied": 30, "chosen": 50, "descend": 60},
        **{"batches": 22, "task": 24, "failing": 26, "nvtx": 28},
    }
    assert {row["file"] for row in process["regions"]} == {str(SCRIPTS / "regions.py")}
    [block] = box.json("live", "--at", "last", "--device", "cuda:0")["blocks"]
    assert block["bytes"] == 32 * MIB


def test_describe_tells_what_is_shared_and_where_it_came_from(box, python):
    script = SCRIPTS / "describes.py"
    rows, *table = box.trace(*python, script).stdout.splitlines()
    weights, copy = line_of(script, "# weights"), line_of(script, "# copy")
    keys = "shape dtype device storage_bytes element_size contiguous shares_with line"
    assert [[row[key] for key in keys.split()] for row in json.loads(rows)] == [
        [[256, 1024], "float16", "cuda:0", 1 << 19, 2, True, [1], weights],
        [[1024, 128], "float16", "cuda:0", 1 << 19, 2, False, [0], weights],
        [[3, 3], "float64", "cpu", 96, 8, False, [3], None],
        [[3, 4], "float64", "cpu", 96, 8, True, [2], None],
        [[3, 4], "float64", "cpu", 96, 8, True, [5], copy],
        [[2, 4], "float64", "cpu", 96, 8, True, [4], copy],
        [[3, 4], "float", "cpu", None, None, None, [], None],
        [[0], "float32", "cpu", 0, 4, True, [], None],
        [[3, 4], "float64", "cpu", None, 8, None, [], None],
        [[4], "float32", "meta", 16, 4, True, [], None],
    ]
    assert table[4].endswith("not allocated by PyTorch")
    assert table[5].endswith(f"describes.py:{copy}")


@pytest.mark.parametrize("how", ["launcher", "by itself"])
def test_a_test_over_its_limit_fails_and_names_the_lines(box, python, how):
    plugins = ["-p", "no:cacheprovider", "-p", "vramtrace.pytest_plugin", "--strict-markers"]
    command = [*python, "-m", "pytest", "-v", "-c", "/dev/null", *plugins]
    output = box.trace(*command, SCRIPTS / "limited_tests.py", status=1, how=how).stdout
    outcomes = dict(re.findall(r"::test_(\w+) .*?(PASSED|FAILED|XFAIL)", output))
    assert outcomes == {
        **dict.fromkeys(["at_the_limit", "after_another_left_blocks_behind", "unmarked"], "PASSED"),
        **dict.fromkeys(["over_for_a_moment", "over_on_the_cpu", "that_fails_anyway"], "FAILED"),
        **{"with_no_size": "FAILED", "with_no_argument": "FAILED", "known_to_be_over": "XFAIL"},
    }
    assert "cuda:0 peaked at 120.0 MiB, which is 20.0 MiB over the limit of 100.0 MiB" in output
    line = line_of(SCRIPTS / "limited_tests.py", "# big")
    assert re.search(rf"80.0 MiB .*limited_tests.py:{line} ", output)
    assert "the limit is 'lots', which is not a size" in output
    assert "KeyError: 'its own'" in output


def test_where_tracing_cannot_start_a_limit_never_passes(box):
    (box.folder / "test_it.py").write_text(
        "import pytest\n@pytest.mark.limit_gpu_memory('1 GiB')\ndef test_it(): pass\n"
    )
    command = sys.executable, "-m", "pytest", "-p", "vramtrace.pytest_plugin", "test_it.py"
    without_shim = {"PYTHONPATH": str(SOURCES.parents[1] / "python"), "PATH": ""}
    output = box.run(*command, env=without_shim, status=1).stdout
    assert "limit_gpu_memory: libvramtrace.so is not in " in output


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_untraced_marks_do_nothing_and_figures_name_the_command(box, version):
    (box.folder / "a b.py").write_text(
        "import sys, vramtrace\n"
        "vramtrace.mark('m')\n"
        "with vramtrace.region('r') as r: print(vramtrace.region(abs)(-1), vramtrace.is_active())\n"
        "for call in (vramtrace.summary, vramtrace.describe, vramtrace.memory_summary, r.__str__,\n"
        "             lambda: r.peak):\n"
        "    try: call()\n"
        "    except vramtrace.NotTracedError as error: print(str(error).partition('. ')[2])\n"
    )
    python = Path(prerequisite("CACHE")) / f"python{version}/bin/python"
    output = box.run(python, "a b.py", "--lr=1").stdout
    advice = [
        "Call vramtrace.start() first, or run it as:",
        f"    vramtrace {python} 'a b.py' --lr=1",
    ]
    assert output.splitlines() == ["1 False", *advice * 5]
    assert box.run(python, "a b.py", "--token=sesame").stdout.endswith(" 'a b.py' ...\n")
    assert {path.name for path in box.folder.iterdir()} == {"a b.py", "site-packages"}


@pytest.mark.parametrize(
    "doing",
    [
        "has_no_child",
        "forks",
        "closes_descriptors",
        "asks_from_threads",
        "is_interrupted",
        "names_a_bad_device",
        "runs_on_mps",
    ],
)
def test_figures_stay_right_in_a_program_that(box, how, doing):
    box.trace(sys.executable, SCRIPTS / "awkward.py", doing, how=how)
    assert box.json("summary")["complete"]


def run_cells(box, python, cells):
    box.env |= {"IPYTHONDIR": str(box.folder), "JUPYTER_RUNTIME_DIR": str(box.folder)}
    return box.trace(*python, SCRIPTS / "runs_cells.py", *cells).stdout


def test_in_a_jupyter_kernel_lines_are_named_by_cell(box, python):
    cells = [
        "import torch\nearly = torch.empty(1 << 22, device='cuda')",
        "import vramtrace\ntracker = vramtrace.MemTracker()",
        "with vramtrace.region('cell') as r:\n    late = torch.empty(1 << 23, device='cuda')\nr",
        "tracker.track()\nvramtrace.describe(early, late)",
    ]
    output = run_cells(box, python, cells)
    assert re.search(r"tensors +16.0 MiB +48.0 MiB +\+32.0 MiB", output)
    assert re.findall(r"Cell In\S+", output) == ["Cell In[1]:2", "Cell In[3]:2"]
    [log] = box.folder.glob("*gpu_mem_track.txt")
    assert "At Cell In[4] line 1: <module>" in log.read_text()
    lines = box.json("lines", "--device", "cuda:0")["lines"]
    assert [(row["cell"], row["line"], row["source"]) for row in lines] == [
        ("Cell In[3]", 2, "late = torch.empty(1 << 23, device='cuda')"),
        ("Cell In[1]", 2, "early = torch.empty(1 << 22, device='cuda')"),
    ]
    assert [row["live_bytes"] for row in lines] == [32 * MIB, 16 * MIB]


@pytest.mark.parametrize("shell", [["-m", "IPython", "--simple-prompt"], ["-m", "IPython", "a.py"]])
def test_the_end_is_before_ipython_frees_the_users_variables(box, python, shell):
    script = box.folder / "a.py"
    script.write_text("import torch\nkept = torch.empty(1 << 22, device='cuda')\nexit\n")
    with script.open() as typed:
        box.trace(*python, *shell, stdin=typed, env={"IPYTHONDIR": str(box.folder)})
    [block] = box.json("live", "--at", "end", "--device", "cuda:0")["blocks"]
    assert block["bytes"] == 16 * MIB


def test_a_notebook_that_never_imports_vramtrace_has_its_variables_at_the_end(box, python):
    cells = [
        "import torch\ndropped = torch.empty(1 << 20, device='cuda')",
        "%reset -f",
        "import torch\nkept = torch.empty(1 << 22, device='cuda')",
    ]
    run_cells(box, python, cells)
    live = box.json("live", "--at", "end", "--device", "cuda:0")
    assert live["complete"]
    assert [block["bytes"] for block in live["blocks"]] == [16 * MIB]


def test_an_exit_handler_that_runs_after_ipythons_gets_its_figures(box, python):
    script = (
        "import atexit, IPython, torch, vramtrace\n"
        "tracker = vramtrace.MemTracker()\n"
        "atexit.register(lambda: print(tracker.get_tensor_usage()))\n"
        "shell = IPython.InteractiveShell.instance(user_ns={'torch': torch})\n"
        "shell.run_line_magic('load_ext', 'vramtrace')\n"
        "shell.run_cell('freed = torch.empty(1 << 22, device=0)')\n"
        "kept = torch.empty(1 << 20, device=0)\n"
    )
    result = box.trace(*python, "-c", script, env={"IPYTHONDIR": str(box.folder)})
    assert result.stdout == "4.0\n"


def test_ranges_of_nvidias_python_package_are_regions(box, python):
    script = (
        "import nvtx, torch\n"
        "with nvtx.annotate('load', domain='mine'): torch.empty(1 << 23, device='cuda')"
    )
    box.trace(*python, "-c", script)
    [process] = box.json("summary", "--device", "cuda:0")["processes"]
    assert [(row["name"], row["peak_bytes"]) for row in process["regions"]] == [("load", 32 * MIB)]


def test_a_python_librarys_ranges_give_way_to_the_users(box, python):
    (box.folder / "dist-packages").mkdir()
    (box.folder / "dist-packages/trainer.py").write_text(
        "import torch\n"
        "def fit():\n"
        "    for step in range(4200):\n"
        "        with torch.cuda.nvtx.range(f'step {step}'): torch.empty(1 << 20, device='cuda')\n"
    )
    script = (
        "import sys, torch; sys.path.append('dist-packages'); import trainer; trainer.fit()\n"
        "for i in range(300):\n"
        "    with torch.cuda.nvtx.range(f'mine {i}'): pass"
    )
    summary = box.trace(*python, "-c", script).stderr
    [process] = box.json("summary", "--device", "cuda:0")["processes"]
    assert sum(row["name"].startswith("mine") for row in process["regions"]) == 300
    assert "  mine 0\n" in summary
    assert "  step 0\n" not in summary
