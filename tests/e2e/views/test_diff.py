"""`diff`, and budgets for CI."""

import sys

import pytest
from harness import MIB, PROGRAMS, VRAMTRACE

SOLVER = PROGRAMS / "forgetful_solver"
PRELUDE = """\
import ctypes
malloc, block = ctypes.CDLL("libcudart.so.12").cudaMalloc, ctypes.byref(ctypes.c_void_p())
"""


def trace_script(box, body, path="train.py"):
    script = box.folder / path
    script.parent.mkdir(exist_ok=True)
    script.write_text(PRELUDE + body)
    box.trace(sys.executable, script)


def changes(box, *runs):
    keys = ("line_before", "line_after", "bytes_before", "bytes_after")
    return [tuple(line[key] for key in keys) for line in box.json("diff", *runs)["lines"]]


BASE = "malloc(block, 100)\nsize = 200\nmalloc(block, size)\nmalloc(block, 100)\n"


@pytest.mark.parametrize("path", ["train.py", "other checkout/train.py", "train_v2.py"])
def test_moved_lines_and_files_change_nothing(box, path):
    trace_script(box, BASE)
    trace_script(box, "\n\n\n" + BASE.replace("block, 100", "block,100"), path)
    assert changes(box) == []
    assert "0 lines changed, 3 the same; 3 moved" in box.view("diff")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (BASE.replace("200", "900"), [(5, 5, 200, 900)]),
        (
            "malloc(block, 80)\n" + BASE.replace("200", "900"),
            [(None, 3, None, 80), (5, 6, 200, 900)],
        ),
        (BASE.replace("malloc(block, size)\n", ""), [(5, None, 200, None)]),
        ("size = 70\nmalloc(block, size)\n" + BASE, [(None, 4, None, 70)]),
        (
            BASE.replace("size)", "size + 0)") + "malloc(block, 30)\n",
            [(None, 7, None, 30), (5, None, 200, None), (None, 5, None, 200)],
        ),
    ],
    ids=["grown", "new line first", "removed", "one more of a kind", "reworded lines last"],
)
def test_changed_lines_come_with_the_likeliest_cause_first(box, body, expected):
    trace_script(box, BASE)
    trace_script(box, body)
    assert changes(box) == expected


def test_a_lines_figure_is_its_own_high_water_mark(box):
    box.trace(SOLVER, 0)
    box.trace(SOLVER, 2)
    view = box.json("diff")
    assert (view["peak_before"], view["peak_after"]) == (
        64 * MIB + (12 << 16),
        65 * MIB + (12 << 16) + 4096,
    )
    assert [line["bytes_after"] for line in view["lines"]] == [MIB, 8192]
    before, after = sorted(box.folder.glob("vramtrace-runs/*"))
    assert [line["bytes_before"] for line in box.json("diff", after, before)["lines"]] == [
        MIB,
        8192,
    ]
    assert box.json("diff", "vramtrace-runs") == box.json("diff", before) == view


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("10%", 0),
        ("9.9 %", 1),
        ("+10%", 0),
        ("0%", 1),
        ("100", 0),
        ("99 b", 1),
        ("0", 1),
        ("0 MiB", 1),
        ("1.5GiB", 0),
        ("8 gb", 0),
    ],
)
def test_a_diff_fails_over_its_limit(box, limit, status):
    trace_script(box, "malloc(block, 1000)\n")
    trace_script(box, "malloc(block, 1100)\n")
    for form in ([], ["--json"]):
        errors = box.run(VRAMTRACE, "diff", "--fail-over", limit, *form, status=status).stderr
        assert ("FAIL: the peak grew by 100 B" in errors) == bool(status)


@pytest.mark.parametrize(("limit", "status"), [("1K", 0), ("1023", 1), ("8G", 0)])
def test_a_summary_fails_over_its_limit(box, limit, status):
    trace_script(box, "malloc(block, 1024)\n")
    assert (
        "peak 1.0 KiB" in box.run(VRAMTRACE, "summary", "--fail-over", limit, status=status).stdout
    )


@pytest.mark.parametrize(
    ("command", "status", "why"),
    [([PROGRAMS / "lifecycle", "kill"], -9, "is incomplete"), (["true"], 0, "has no allocations")],
)
def test_an_incomplete_or_empty_run_never_passes(box, command, status, why):
    box.trace(SOLVER, 1)
    box.trace(*command, status=status)
    good, bad = sorted(box.folder.glob("vramtrace-runs/*"))
    box.view("diff")
    for view in (["summary"], ["diff", good, bad], ["diff", bad, good]):
        assert why in box.run(VRAMTRACE, *view, "--fail-over", "1T", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diff"], "has only one run, and diff needs two"),
        (["diff", "--fail-over", "lots"], "--fail-over is 'lots', which is not a share"),
        (["diff", "--fail-over=-5%"], "--fail-over is '-5%'"),
        (["diff", "--fail-over", ""], "--fail-over is ''"),
        (["summary", "--fail-over", "5%"], "which is not a size such as 8GiB"),
        (["live", "--at", "noon"], "--at is 'noon', but must be peak, end, oom"),
        (["live", "--at", "25:00:00"], "--at is '25:00:00'"),
        (["live", "--at", "1.2.3s"], "--at is '1.2.3s'"),
        (
            ["live", "--by", "colour"],
            "--by is 'colour', but must be line, category, module, shape, stack or keeper",
        ),
        (["log", "--min-size", "tiny"], "--min-size is 'tiny'"),
        (["stats", "--at", "oom"], "never ran out of memory"),
    ],
)
def test_bad_options_get_one_line_that_names_the_cause(box, arguments, message):
    box.trace(SOLVER, 1)
    [line] = box.run(VRAMTRACE, *arguments, status=2).stderr.splitlines()
    assert message in line
