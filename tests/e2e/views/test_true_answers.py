"""Views answer about the moment that was asked for, and count only what the program did."""

import csv
import re
import sys
import time

import pytest
from harness import MIB, ROOT, VRAMTRACE

PRELUDE = """\
import ctypes, sys, time
runtime, block = ctypes.CDLL("libcudart.so.12"), ctypes.c_void_p()
runtime.cudaMalloc(ctypes.byref(block), 1 << 20)
"""
TIMED_VIEWS = [
    ["live"],
    ["stats"],
    *(["export", "--to", to] for to in ("folded", "pprof", "torch")),
]


def trace(box, body):
    (box.folder / "job.py").write_text(PRELUDE + body)
    box.trace(sys.executable, "job.py")


@pytest.mark.parametrize("view", TIMED_VIEWS, ids=" ".join)
def test_a_moment_outside_the_run_is_an_error_that_gives_its_span(box, view):
    trace(box, "")
    clock = [time.strftime("%T", time.localtime(time.time() + gap)) for gap in (-3600, 3600)]
    for moment in "90min", *clock:
        errors = box.run(VRAMTRACE, *view, "--at", moment, status=2).stderr
        span = re.search(r"outside the run, which spans 0s to (\S+s), or (\S+) to (\S+)\n", errors)
        assert span, errors
    for moment in "0s", *span.groups():
        box.view(*view, "--at", moment)


def test_a_run_lasts_until_its_process_ends_and_not_only_until_its_last_event(box):
    trace(box, "time.sleep(1.5)")
    [block] = box.json("live", "--at", "1.4s")["blocks"]
    assert block["bytes"] == MIB


def test_a_process_that_was_not_running_then_is_left_out(box):
    (box.folder / "job.py").write_text(PRELUDE + "time.sleep(float(sys.argv[1]))")
    box.trace("sh", "-c", f"{sys.executable} job.py 0; {sys.executable} job.py 0.1")
    first, second = (process["pid"] for process in box.json("summary")["processes"])
    for pid in first, second:
        clock = box.log("--pid", pid)[0].extras.split()[0]
        assert [block["pid"] for block in box.json("live", "--at", clock)["blocks"]] == [pid]


def events(box, *options):
    return [
        row["event"]
        for row in csv.DictReader(box.view("export", "--to", "csv", *options).splitlines())
    ]


def test_a_free_that_fails_is_neither_a_free_nor_an_allocation(box):
    trace(box, "for _ in range(2): assert runtime.cudaFreeHost(block)\nruntime.cudaFree(block)")
    assert events(box) == ["alloc", "free"]
    stats = box.json("stats")
    assert [stats[f"allocation.all.{key}"] for key in ("allocated", "freed")] == [1, 1]
    assert (stats["allocated_bytes.all.allocated"], stats["num_device_free"]) == (MIB, 1)


def test_a_block_that_gets_its_shape_late_is_allocated_once(box):
    notebook = "--device", "cpu", ROOT / "tests/traces/format3-notebook.vrt"
    [process] = box.json("summary", *notebook)["processes"]
    [memory] = [row for row in process["memory"] if row["layer"] == "in_use"]
    rows = events(box, *notebook)
    assert (rows.count("alloc"), rows.count("free")) == (memory["allocations"], memory["frees"])
    assert box.json("stats", *notebook)["allocation.all.allocated"] == memory["allocations"] == 8


def test_a_pool_of_ones_own_gets_no_advice_about_pytorch(box):
    box.env["SIMGPU_CAPACITY"] = str(64 * MIB)
    trace(
        box,
        "word, text = ctypes.c_size_t, ctypes.c_char_p\n"
        "hooks = (word * 6).in_dll(ctypes.CDLL(None), 'vramtrace_hooks')\n"
        "ctypes.PYFUNCTYPE(None)(hooks[4])()\n"
        "runtime.cudaMalloc(ctypes.byref(block), 40 << 20)\n"
        "ctypes.PYFUNCTYPE(None)(hooks[5])()\n"
        "take = ctypes.PYFUNCTYPE(None, text, text, word, word)(hooks[1])\n"
        "take(b'arena', b'cuda:0', block.value, 1 << 20)\n",
    )
    advice = " ".join(box.json("stats")["advice"])
    assert "lies between live blocks" in advice
    assert "keeps much that is not in use" in advice
    assert "torch" not in advice.lower()
