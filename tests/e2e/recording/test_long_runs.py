"""In a long run, the process that will print the summary reads the trace as it grows."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import PROGRAMS, VRAMTRACE, eventually

PAIRS = 200_000


def printers(launcher):
    """The pids of the launcher's children that have a trace open."""
    found = []
    for child in Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            if any(os.readlink(fd).endswith(".vrt") for fd in Path(f"/proc/{child}/fd").iterdir()):
                found.append(int(child))
    return found


@contextlib.contextmanager
def long_run(box):
    options = {"env": {"VRAMTRACE_NO_LOG": "1"}, "start_new_session": True}
    with box.start(VRAMTRACE, PROGRAMS / "bursts", **options) as launcher:
        box.burst(launcher, PAIRS)
        [printer] = eventually(lambda: printers(launcher))
        box.burst(launcher, PAIRS)
        yield launcher, printer


@pytest.mark.parametrize("mishap", [0, signal.SIGKILL, signal.SIGSTOP])
def test_the_summary_is_that_of_the_whole_trace_whatever_befalls_its_printer(box, mishap):
    with long_run(box) as (launcher, printer):
        os.kill(printer, mishap)
        box.burst(launcher, PAIRS)
        _, summary = launcher.communicate()
    assert launcher.returncode == 0
    assert f"{3 * PAIRS:,} allocations, {3 * PAIRS:,} frees" in summary
    assert summary == box.view("summary")


def test_the_interrupt_that_ends_the_program_does_not_end_the_summary(box):
    with long_run(box) as (launcher, _):
        os.killpg(launcher.pid, signal.SIGINT)
        summary = launcher.stderr.read()
    assert launcher.returncode == -signal.SIGINT
    assert f"{2 * PAIRS:,} allocations" in summary
    assert summary == box.view("summary")


def test_the_printer_leaves_in_silence_if_the_launcher_is_killed(box):
    with long_run(box) as (launcher, _):
        launcher.kill()
        assert launcher.communicate() == ("", "")
    eventually(lambda: not box.collectors())
