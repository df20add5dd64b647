"""`live`, the verdict on an out-of-memory, and `stats`."""

import json
import os
import pty
import re
import sys

import pytest
from harness import MIB, PROGRAMS, SOURCES, VRAMTRACE, eventually, line_of, parse_log, torch_python

FAULTS = SOURCES / "views"
SOLVER = PROGRAMS / "forgetful_solver"
SMALL_DEVICE = {"SIMGPU_CAPACITY": str(256 * MIB)}


def sizes(box, *options):
    return [block["bytes"] for block in box.json("live", *options)["blocks"]]


def test_live_lists_the_blocks_of_each_moment_largest_first(box):
    box.trace(SOLVER, 3)
    assert sizes(box) == sizes(box, "--at", "end") == [64 * MIB, 4096, 4096, 4096]
    assert sizes(box, "--at", "Peak") == [64 * MIB, MIB, *[1 << 16] * 12, 4096, 4096]
    assert "--at 1 h is outside" in box.run(VRAMTRACE, "live", "--at", "1 h", status=2).stderr
    assert sum(sizes(box, "--at", "peak")) == box.memory("cuda:0")["peak_bytes"]
    assert "4 blocks at the end" in box.view("live")


def test_a_moment_can_be_a_time_as_the_log_prints_it(box):
    with box.start(VRAMTRACE, PROGRAMS / "lifecycle", "pause") as program:
        program.stdout.readline()
        eventually(lambda: any("(100,)" in log.read_text() for log in box.files("*.txt")))
        program.communicate("\n")
    clock = parse_log(box.files("*.txt")[0].read_text())[1].extras.split()[0]
    assert sizes(box, "--at", clock) == [MIB, 100]
    ages = {block["bytes"]: block["age_us"] for block in box.json("live")["blocks"]}
    pause_us = ages[100] - ages[200]
    assert sizes(box, "--at", f"{pause_us / 1000 - 1:.3f}ms") == [MIB, 100]


@pytest.mark.parametrize("by", ["line", "shape"])
def test_blocks_can_be_grouped(box, by):
    expected = [(1, 64 * MIB), (1, MIB), (12, 12 << 16), (39, 39 * 4096)]
    box.trace(SOLVER, 40)
    groups = box.json("live", "--at", "peak", "--by", by)["groups"]
    assert [(group["blocks"], group["bytes"]) for group in groups] == expected
    assert "29 more blocks; --all" in box.view("live", "--at", "peak")
    assert len(box.view("live", "--at", "peak", "--all").splitlines()) == 2 + 53


def test_one_line_that_is_reached_by_two_ways_is_two_stacks(box):
    box.trace(PROGRAMS / "lifecycle", "pause", status=3)
    assert len(box.json("live", "--by", "line")["groups"]) == 1
    groups = box.json("live", "--by", "stack")["groups"]
    source = SOURCES / "recording/lifecycle.cc"
    callers = [line_of(source, "  Allocate(100);")]
    assert [group["bytes"] for group in groups] == [200, 100]
    assert [frame["line"] for frame in groups[1]["stack"][1:2]] == callers
    assert "Allocate(100);" in box.view("live", "--by", "stack")


@pytest.mark.pytorch
def test_live_tensors_are_as_pytorch_describes_them(box):
    facts = json.loads(box.trace(*torch_python("NEWEST_TORCH"), FAULTS / "layouts.py").stdout)
    blocks = {block["address"]: block for block in box.json("live")["blocks"]}
    assert {at: {key: blocks[at][key] for key in fact} for at, fact in facts.items()} == facts
    assert "strides (1, 30)" in box.view("live")


def crowd(box, case):
    command = [*torch_python("NEWEST_TORCH"), FAULTS / "crowding.py", case]
    return box.trace(*command, env=SMALL_DEVICE).stderr


def test_a_device_that_another_process_has_filled_is_told_apart(box):
    (box.folder / "state").mkdir()
    box.env |= {"SIMGPU_STATE": str(box.folder / "state")}
    hog = (
        "import ctypes as c; malloc = c.CDLL('libcudart.so.12').cudaMalloc;"
        "malloc(c.byref(c.c_void_p()), c.c_size_t(%d)); print(); input()"
    )
    with box.start(sys.executable, "-uc", hog % ((16 << 30) - 32 * MIB)) as other:
        other.stdout.readline()
        # Simulated processes do not compete, so this one is given what the other has left.
        box.trace("env", f"SIMGPU_CAPACITY={32 * MIB}", SOLVER, 1, status=1)
        other.communicate("\n")
    [verdict] = box.json("summary")["out_of_memory"]
    assert (verdict["cause"], verdict["bytes"]) == ("other_processes", 64 * MIB)
    assert verdict["others_bytes"] == pytest.approx((16 << 30) - 32 * MIB, abs=MIB)


@pytest.mark.pytorch
def test_a_hoard_is_blamed_before_the_small_request_that_failed(box):
    summary = crowd(box, "hoard")
    source = FAULTS / "crowding.py"
    hoard, request = line_of(source, "The hoard."), line_of(source, "The request.")
    for text in (summary, box.view("live", "--at", "oom")):
        assert re.search(r"crowding.py:(\d+)", text)[1] == str(hoard)
        assert f"wanted 16.0 MiB for uint8[16777216] at {source}:{request}" in text
    [verdict] = box.json("summary")["out_of_memory"]
    assert (verdict["cause"], verdict["line"]) == ("live_blocks", request)
    assert (verdict["in_use_bytes"], verdict["holders"][0]["line"]) == (241 * MIB, hoard)
    assert sum(sizes(box, "--at", "oom")) == 241 * MIB
    assert re.search(rf"nearly full.*crowding.py:{hoard}", box.view("stats"))


@pytest.mark.pytorch
def test_fragmentation_is_told_with_its_free_bytes_and_largest_gap(box):
    assert "cause: fragmentation" in crowd(box, "fragments")
    [verdict] = box.json("live", "--at", "oom")["out_of_memory"]
    assert (verdict["cached_bytes"], verdict["largest_gap_bytes"]) == (121 * MIB, 5 * MIB)
    stats = box.json("stats")
    assert stats["fragmentation"] == pytest.approx(121 / 242)
    assert stats["waste"] == pytest.approx(121 / 256)
    assert [("expandable_segments" in a, "empty_cache" in a) for a in stats["advice"]] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.pytorch
@pytest.mark.parametrize(("case", "cause"), [("huge", "huge_request"), ("limit", "limit")])
def test_a_request_that_could_never_fit_is_told_apart(box, case, cause):
    crowd(box, case)
    assert [verdict["cause"] for verdict in box.json("summary")["out_of_memory"]] == [cause]


@pytest.mark.pytorch
def test_a_request_that_fails_again_when_retried_is_told_once(box):
    box.env["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"
    summary = crowd(box, "huge")
    assert box.memory("cuda:0")["failed"] == 2
    assert summary.count("1000.0 MiB at") + summary.count("wanted 1000.0 MiB") == 1


def test_a_failure_that_is_not_for_memory_is_told_with_its_error(box):
    no_address = "import ctypes; ctypes.CDLL('libcudart.so.12').cudaMalloc(None, 64)"
    summary = box.trace(sys.executable, "-c", no_address).stderr
    assert "last failure: 64 B at <string>:1; cudaMalloc returned error 1" in summary
    assert "OUT OF MEMORY" not in summary


@pytest.mark.pytorch
def test_a_failure_that_pytorch_retries_with_success_is_no_out_of_memory(box):
    assert "OUT OF MEMORY" not in crowd(box, "retry")
    assert box.memory("cuda:0", "driver")["failed"] == box.json("stats")["num_alloc_retries"] == 1
    assert "ran out of memory" in box.run(VRAMTRACE, "live", "--at", "oom", status=2).stderr


@pytest.mark.pytorch
@pytest.mark.parametrize("torch", ["NEWEST_TORCH", "OLDER_TORCH"])
@pytest.mark.parametrize(
    ("case", "setting", "keys"),
    [
        ("train", "", 100),
        ("churn", "", 100),
        ("run-out", "", 100),
        ("churn", "expandable_segments:True", 61),
    ],
)
def test_stats_equal_pytorchs_on_every_key(box, torch, case, setting, keys):
    env = {"PYTORCH_CUDA_ALLOC_CONF": setting} | (SMALL_DEVICE if case == "run-out" else {})
    theirs = json.loads(
        box.trace(*torch_python(torch), FAULTS / "counters.py", case, env=env).stdout
    )
    ours = {key: value for key, value in box.json("stats").items() if re.match(r"num_|\w+\.", key)}
    assert len(ours) == keys
    assert ours == {key: theirs[key] for key in ours}
    assert (theirs["num_ooms"] > 0) == (case == "run-out")


def on_terminal(box, *command, **env):
    ours, theirs = pty.openpty()
    box.run(*command, stdout=theirs, stderr=theirs, env={"TERM": "xterm", "NO_COLOR": ""} | env)
    os.close(theirs)
    with open(ours, "rb") as screen:
        return screen.read1().decode()


def test_colour_is_for_terminals_that_want_it(box):
    assert "\x1b[1;31mGROWING" in on_terminal(box, VRAMTRACE, SOLVER, 2000)
    assert "\x1b[1;31mGROWING" in on_terminal(box, VRAMTRACE, "leaks")
    assert "\x1b" not in on_terminal(box, VRAMTRACE, "leaks", NO_COLOR="1")
    assert "\x1b" not in on_terminal(box, VRAMTRACE, "leaks", "--json")
    assert "\x1b" not in box.view("summary")
