"""Whatever is killed, and whenever, every call that had returned is in the trace.

KILLS=1000 scripts/test -k random_kills makes that many, with seeds counted from $KILLS_SEED.
"""

import contextlib
import mmap
import os
import random
import signal
import time

import pytest
from harness import PROGRAMS, VRAMTRACE, eventually, parse_log, prefix

FINISH, ABORT, FAULT = 1, 2, 3
SIZES = (1000, 2000, 3000)
DEATHS = {
    "program": signal.SIGKILL,
    "group": signal.SIGKILL,
    "everything": signal.SIGKILL,
    "collector, then program": signal.SIGKILL,
    "abort": signal.SIGABRT,
    "fault": signal.SIGSEGV,
}
CASES = [(victim, how) for victim in [*DEATHS, "collector"] for how in ("launcher", "preload")]
FIRST_SEED = int(os.environ.get("KILLS_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("KILLS", 2 * len(CASES))))


class Doomed:
    """A running `doomed`, and the counters that it shares with the test through a file."""

    def __init__(self, box, process, words):
        self.box, self.process, self.words = box, process, words
        self.pid = eventually(lambda: words[1])

    @property
    def returned(self):
        return list(self.words[2:])

    def order(self, what):
        self.words[0] = what

    def make_calls(self, count):
        goal = sum(self.returned) + count
        eventually(lambda: sum(self.returned) >= goal)

    def signal_collectors(self, number):
        for pid in eventually(self.box.collectors):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)


@contextlib.contextmanager
def doomed(box, how, **settings):
    board = box.folder / "board"
    board.write_bytes(bytes(8 * (2 + len(SIZES))))
    with board.open("r+b") as file:
        words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
    command = ["prlimit", "--core=0", *prefix(how), PROGRAMS / "doomed", board]
    with box.start(*command, env=settings, start_new_session=True) as process:
        try:
            yield Doomed(box, process, words)
        finally:
            words[0] = FINISH


def assert_every_call_is_there(box, returned, complete):
    view = box.json("lines")
    assert (view["complete"], view["lost_events"]) == (complete, 0)
    recorded = dict.fromkeys(SIZES, 0)
    for row in view["lines"]:
        size = row["allocated_bytes"] // row["allocations"]
        assert row["source"] == f"Must(cudaMalloc(&block, {size}));"
        recorded[size] = 2 * row["allocations"] - row["live_bytes"] // size
    # Each thread may have been inside one more call.
    extra = [recorded[size] - calls for size, calls in zip(SIZES, returned)]
    assert set(extra) <= ({0} if complete else {0, 1}), (recorded, returned)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_kills_lose_no_call_that_had_returned(box, seed):
    victim, how = CASES[seed % len(CASES)]
    dice = random.Random(seed)
    with doomed(box, how, VRAMTRACE_RING_SIZE=dice.choice(["16K", "64K", "4M"])) as program:
        while not any(program.returned):
            assert program.process.poll() is None
        time.sleep(dice.random() ** 2 * 0.15)
        if victim in ("everything", "collector", "collector, then program"):
            program.signal_collectors(signal.SIGKILL)
        if victim.startswith("collector"):
            time.sleep(dice.random() * 0.15)
        if victim in ("group", "everything"):
            os.killpg(program.process.pid, signal.SIGKILL)
        elif victim.endswith("program"):
            os.kill(program.pid, signal.SIGKILL)
        else:
            program.order({"collector": FINISH, "abort": ABORT, "fault": FAULT}[victim])
        program.process.communicate()
    assert program.process.returncode == -DEATHS.get(victim, 0)
    # The kernel frees a process's lock a moment after its pipes. A collector may be at work too.
    eventually(lambda: "still running" not in box.view("lines"))
    assert_every_call_is_there(box, program.returned, complete=victim == "collector")
    eventually(lambda: not box.collectors())
    box.view("collect")
    status = f"exit-status-{128 + DEATHS.get(victim, 0)}"
    assert [path.suffix for path in box.files("*") if path.name != status] == [".txt", ".vrt"]
    assert_every_call_is_there(box, program.returned, complete=victim == "collector")


def test_a_collector_that_dies_is_replaced_while_the_program_runs(box, how):
    with doomed(box, how) as program:
        first = eventually(box.collectors)
        program.signal_collectors(signal.SIGKILL)
        eventually(lambda: set(box.collectors()) - set(first))
        program.order(FINISH)
        assert program.process.wait() == 0
    assert_every_call_is_there(box, program.returned, complete=True)
    assert parse_log(box.files("*.txt")[0].read_text())
    assert not box.files("rings-*")


@pytest.mark.long
def test_a_stopped_collector_holds_up_neither_the_recording_nor_the_exit(box, how):
    with doomed(box, how, VRAMTRACE_RING_SIZE="64K") as program:
        program.make_calls(1)
        program.signal_collectors(signal.SIGSTOP)
        try:
            program.make_calls(50_000)
            program.order(FINISH)
            errors = program.process.communicate()[1]
            assert program.process.returncode == 0
            assert ("the collector has stopped" in errors) == (how == "launcher")
            assert_every_call_is_there(box, program.returned, complete=True)
        finally:
            program.signal_collectors(signal.SIGCONT)
    eventually(lambda: not box.files("rings-*"))
    assert_every_call_is_there(box, program.returned, complete=True)


def test_a_collector_that_crashes_does_not_change_the_exit_status(box):
    with doomed(box, "launcher") as program:
        program.signal_collectors(signal.SIGKILL)
        program.make_calls(1000)
        program.order(FINISH)
        assert "cuda:0  peak" in program.process.communicate()[1]
    assert program.process.returncode == 0


def test_the_collector_outlasts_a_sigterm_to_every_process(box, how):
    with doomed(box, how) as program:
        eventually(lambda: box.files("*.txt"))
        program.signal_collectors(signal.SIGTERM)
        os.killpg(program.process.pid, signal.SIGTERM)
        assert program.process.wait() == -signal.SIGTERM
    eventually(lambda: not box.files("rings-*"))
    assert "was killed" in box.run(VRAMTRACE, "summary").stdout
