"""The shim's and the collector's memory stay flat under ever-new shapes and stacks.

SOAK_EVENTS=100000000 scripts/test -k soak -s prints the figures of the long form. That has the
logs written too, whose memory grows until they stop at their limit.
"""

import os
import re
from pathlib import Path

import pytest
from harness import MIB, PROGRAMS, SOURCES, eventually, prefix, torch_python

EVENTS = int(os.environ.get("SOAK_EVENTS", 4_000_000))
ROUNDS = 10


def private_bytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


@pytest.mark.soak
@pytest.mark.pytorch
@pytest.mark.parametrize("kind", ["native", "tensors"])
def test_memory_stays_flat_in_a_soak(box, kind):
    command = [PROGRAMS / "bursts", 100]
    if kind == "tensors":
        # However short the soak, its first half has enough code objects to fill every table.
        pairs_per_stack = min(100, EVENTS // 800_000)
        command = [*torch_python("NEWEST_TORCH"), SOURCES / "recording/soak.py", pairs_per_stack]
    env = {"VRAMTRACE_NO_LOG": "0" if "SOAK_EVENTS" in os.environ else "1"}
    samples = {"program": [], "collector": []}
    with box.start(*prefix("preload"), *command, env=env) as program:
        for _ in range(ROUNDS):
            box.burst(program, EVENTS // 2 // ROUNDS)
            [collector] = eventually(box.collectors)
            samples["program"].append(private_bytes(program.pid))
            samples["collector"].append(private_bytes(collector))
        program.communicate()
    assert program.returncode == 0
    for who, sizes in samples.items():
        print(f"\n{kind}, {who}, MiB:", *(f"{size / MIB:.1f}" for size in sizes))
        assert max(sizes[ROUNDS // 2 :]) <= max(sizes[: ROUNDS // 2]) + 2 * MIB
    eventually(lambda: not box.collectors())
    summary = box.json("summary", "--device", "cuda:0")
    [memory] = [row for row in summary["processes"][0]["memory"] if row["layer"] == "in_use"]
    assert (summary["complete"], memory["allocations"] + memory["frees"]) == (True, EVENTS)


@pytest.mark.long
@pytest.mark.parametrize(
    ("stacks", "pairs", "most"),
    [([1, 1], 350_000, MIB), ([], 400_000, 160 * MIB)],
    ids=["distinct frames", "bytes"],
)
def test_a_log_file_ends_at_its_limit_and_the_trace_goes_on(box, stacks, pairs, most):
    with box.start(*prefix("launcher"), PROGRAMS / "bursts", *stacks) as program:
        box.burst(program, pairs)
        program.communicate()
    [log] = box.files("*.txt")
    assert log.stat().st_size < most
    assert log.read_bytes().endswith(b"vramtrace log prints all ...\n")
    log.unlink()
    assert box.memory("cuda:0")["frees"] == pairs
