"""The summary fits one screen, and opens up a line that holds most of the peak."""

import re
import sys

import pytest
from harness import MIB, ROOT, VRAMTRACE, Sandbox, torch_python

MALLOC = """\
import ctypes
malloc, block = ctypes.CDLL("libcudart.so.12").cudaMalloc, ctypes.byref(ctypes.c_void_p())
def take(size):
    malloc(block, size)
"""
PROGRAM = """\
from helpers import take
def main():
    take(3 << 20)
    take(1 << 20)
"""


def held_by_line(box, *options):
    rows = box.json("lines", *options)["lines"]
    return {(row["file"].rpartition("/")[2], row["line"]): row["at_peak_bytes"] for row in rows}


@pytest.fixture
def script(box):
    (box.folder / "helpers.py").write_text(MALLOC)
    (box.folder / "train.py").write_text(PROGRAM + "main()\n")
    return sys.executable, "train.py"


def test_a_helper_that_holds_the_peak_is_split_by_its_callers(box, script):
    screen = box.trace(*script).stderr
    assert re.search(r"3\.0 MiB +called from train.py:3 +take\(3 << 20\)", screen), screen
    assert re.search(r"1\.0 MiB +called from train.py:4", screen), screen


def test_not_mine_hides_a_helper_when_tracing_and_afterwards(box, script):
    box.trace(*script)
    assert held_by_line(box) == {("helpers.py", 4): 4 * MIB}
    hidden = {("train.py", 3): 3 * MIB, ("train.py", 4): MIB}
    assert held_by_line(box, "--not-mine", "help*s.py") == hidden
    assert "helpers.py" not in box.run(VRAMTRACE, "--not-mine", "helpers", *script).stderr


@pytest.mark.parametrize("command", [["bin/trainer"], ["-m", "trainer"]])
def test_an_installed_program_gets_the_lines_of_its_own_package(box, command):
    files = {
        "site-packages/helpers/__init__.py": MALLOC,
        "site-packages/trainer/cli.py": PROGRAM,
        "site-packages/trainer/__main__.py": "from trainer.cli import main\nmain()\n",
        "bin/trainer": "from trainer.cli import main\nmain()\n",
    }
    for name, text in files.items():
        (box.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / name).write_text(text)
    box.trace(sys.executable, *command, env={"PYTHONPATH": str(box.folder / "site-packages")})
    assert held_by_line(box) == {("cli.py", 3): 3 * MIB, ("cli.py", 4): MIB}


@pytest.fixture(scope="module")
def trainers(tmp_path_factory):
    """A Trainer's runs in folders named by their batch size. The largest runs out of memory."""
    box = Sandbox(tmp_path_factory.mktemp("trainers"))
    box.use_clients()
    box.env |= {"SIMGPU_DEVICES": "1", "SIMGPU_CAPACITY": str(512 * MIB), "USE_HUB_KERNELS": "0"}
    command = *torch_python("NEWEST_TORCH"), ROOT / "examples/trainer.py"
    for batch, status in ("4", 0), ("8", 0), ("64", 1):
        box.run(VRAMTRACE, "-o", batch, *command, batch, status=status)
    return box


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("run", "verdict"),
    [("8", r"cuda:0  peak .*the backward pass"), ("64", r"OUT OF MEMORY .*the forward pass")],
)
def test_a_trainers_summary_fits_a_screen_and_begins_with_its_verdict(trainers, run, verdict):
    screen = trainers.view("summary", run)
    *lines, path_of_run = screen.splitlines()
    assert len([*lines, path_of_run]) <= 30, screen
    assert max(map(len, lines)) <= 120, screen
    assert re.match(verdict, screen.split("\n\n")[1], re.DOTALL), screen
    assert re.search(r"activations +transformer\.h\.", screen), screen
    assert "half the batch" in screen


@pytest.mark.pytorch
def test_equal_layers_fold_in_the_tree_of_modules(trainers):
    tree = trainers.view("live", "8", "--at", "end", "--device", "cuda:0", "--by", "module")
    assert re.search(r"6 × [\d.]+ MiB +transformer\.h\.\* +GPT2Block\n", tree), tree
    assert re.search(r"transformer\.h\.\*\.mlp +GPT2MLP\n", tree), tree


@pytest.mark.pytorch
def test_a_diff_leads_with_the_category_that_changed_most(trainers):
    def at_peak(run):
        rows = trainers.json("summary", run)["processes"][0]["categories"]
        [row] = [r for r in rows if (r["device"], r["category"]) == ("cuda:0", "activations")]
        return row["bytes"]

    assert trainers.json("diff", "4", "8")["categories"][0] == {
        "category": "activations",
        "bytes_before": at_peak("4"),
        "bytes_after": at_peak("8"),
    }
    text = trainers.view("diff", "4", "8")
    assert text.index("activations") < text.index("trainer.py")


@pytest.mark.pytorch
@pytest.mark.parametrize("key", ["category", "module"])
def test_an_export_by_category_or_module_has_the_figures_of_live(trainers, key):
    moment = "8", "--at", "peak", "--device", "cuda:0", "--by", key
    groups = trainers.json("live", *moment)["groups"]
    folded = trainers.view("export", "--to", "folded", "-o", "-", *moment).splitlines()
    exported = {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in folded}
    assert sum(exported.values()) == sum(group["bytes"] for group in groups)
    if key == "category":
        assert {stack.partition(";")[2]: size for stack, size in exported.items()} == {
            group["group"]: group["bytes"] for group in groups
        }
    else:
        in_mlp = [g["bytes"] for g in groups if ".mlp" in (g["module_path"] or "")]
        assert sum(size for stack, size in exported.items() if ";mlp" in stack) == sum(in_mlp) > 0


@pytest.mark.pytorch
def test_top_shows_the_categories(trainers):
    assert re.search(
        r"activations [\d.]+ MiB, weights 23\.0 MiB", trainers.view("top", "--once", "64")
    )
