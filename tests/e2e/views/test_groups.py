"""--by in diff and the text exports. Every key must give the figures that `live` gives."""

import collections
import csv
import io
import sys

import pytest
from harness import VRAMTRACE, Sandbox

KEYS = ["line", "shape", "stack"]

# One line of `take` serves two callers, and one size comes from two lines.
SCRIPT = """\
import ctypes
malloc, block = ctypes.CDLL("libcudart.so.12").cudaMalloc, ctypes.byref(ctypes.c_void_p())
def take(size):
    malloc(block, size)
take(1000)
take(EXTRA)
malloc(block, 1000)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs. In the second, all lines have moved, and the second caller takes more."""
    box = Sandbox(tmp_path_factory.mktemp("runs"))
    for blank_lines, extra in (0, 200), (2, 700):
        (box.folder / "train.py").write_text("\n" * blank_lines + SCRIPT)
        box.trace(
            sys.executable,
            "-c",
            f"EXTRA = {extra}; exec(compile(open('train.py').read(), 'train.py', 'exec'))",
        )
    return box


@pytest.mark.parametrize(
    ("key", "changes", "counts"),
    [
        ("line", [(1200, 1700)], "1 line changed, 1 the same; 2 moved"),
        ("shape", [(None, 700), (200, None)], "2 shapes changed, 1 the same"),
        ("stack", [(200, 700)], "1 stack changed, 2 the same"),
    ],
)
def test_diff_matches_the_groups_of_two_runs(runs, key, changes, counts):
    rows = runs.json("diff", "--by", key)["lines"]
    assert [(row["bytes_before"], row["bytes_after"]) for row in rows] == changes
    assert f"\n{counts}\n" in runs.view("diff", "--by", key)
    assert f"| {key.title()} | Source |" in runs.view("diff", "--markdown", "--by", key)


def test_diff_names_a_stack_by_its_callers_and_a_shape_by_its_size(runs):
    [row] = runs.json("diff", "--by", "stack")["lines"]
    assert row["group"].startswith("train.py:6 < train.py:8 < ")
    assert [frame["line"] for frame in row["stack"][:2]] == [6, 8]
    new, removed = runs.json("diff", "--by", "shape")["lines"]
    assert (new["group"], removed["group"]) == ("cudaMalloc, 700 B", "cudaMalloc, 200 B")


@pytest.mark.parametrize("key", KEYS)
def test_the_text_exports_have_the_groups_of_live(runs, key):
    expected = sorted(group["bytes"] for group in runs.json("live", "--by", key)["groups"])
    assert expected == {"line": [1000, 1700], "shape": [700, 2000], "stack": [700, 1000, 1000]}[key]

    folded = runs.view("export", "--to", "folded", "--by", key).splitlines()
    assert sorted(int(line.rpartition(" ")[2]) for line in folded) == expected

    held = collections.Counter()
    for row in csv.DictReader(io.StringIO(runs.view("export", "--to", "csv", "--by", key))):
        held[row["group"]] += int(row["bytes"])
    assert sorted(held.values()) == expected


@pytest.mark.parametrize("view", [["live"], ["diff"], ["report"], ["export", "--to", "csv"]])
def test_an_unknown_key_is_refused_with_the_choices(runs, view):
    result = runs.run(VRAMTRACE, *view, "--by", "colour", status=2)
    assert (
        "--by is 'colour', but must be line, category, module, shape, stack or keeper"
        in result.stderr
    )
    assert not list(runs.folder.glob("*.html"))
