"""Under ever-new shapes and stacks, the shim's memory stays flat and the collector's follows them.

SOAK_EVENTS=100000000 scripts/test -k soak -s prints the figures of the long form, which has the
logs written too.
"""

import os
import re
from pathlib import Path

import pytest
from harness import MIB, PROGRAMS, SOURCES, eventually, prefix, torch_python

EVENTS = int(os.environ.get("SOAK_EVENTS", 4_000_000))
ROUNDS = 10
BYTES_PER_STACK = 3000  # In the collector's replay, with a checkpoint under way.


def private_bytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


@pytest.mark.soak
@pytest.mark.pytorch
@pytest.mark.parametrize("kind", ["native", "tensors"])
def test_memory_stays_flat_in_a_soak(box, kind):
    pairs_per_stack = 100
    command = [PROGRAMS / "bursts", pairs_per_stack]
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
        new_stacks = EVENTS // 4 // pairs_per_stack if who == "collector" else 0
        room = 2 * MIB + min(new_stacks, 200_000) * BYTES_PER_STACK
        assert max(sizes[ROUNDS // 2 :]) <= max(sizes[: ROUNDS // 2]) + room
    eventually(lambda: not box.collectors())
    summary = box.json("summary", "--device", "cuda:0")
    [memory] = [row for row in summary["processes"][0]["memory"] if row["layer"] == "in_use"]
    assert (summary["complete"], memory["allocations"] + memory["frees"]) == (True, EVENTS)


@pytest.mark.long
def test_ever_new_stacks_end_the_collectors_replay_and_the_trace_goes_on(box):
    pairs = 210_000
    with box.start(*prefix("launcher"), PROGRAMS / "bursts", 1, 1) as program:
        box.burst(program, pairs)
        _, errors = program.communicate()
    assert "too many distinct stacks or shapes" in errors
    assert box.memory("cuda:0")["frees"] == pairs


@pytest.mark.long
def test_a_log_is_trimmed_at_its_own_limit_whatever_the_bound(box):
    with box.start(*prefix("launcher"), PROGRAMS / "bursts") as program:
        box.burst(program, 400_000)
        program.communicate()
    [log] = box.files("*.txt")
    assert 32 * MIB < log.stat().st_size <= 128 * MIB
    assert b"... entries are left out here" in log.read_bytes()
    log.unlink()
