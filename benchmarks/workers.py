"""Programs that stay alive and take turns, so that all contenders meet the same noise."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rows import Command, Setup

WARM_UP_ROUNDS = 2


def parents() -> dict[int, int]:
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            found[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    return found


def descendants() -> set[int]:
    family, links = {os.getpid()}, parents()
    while children := {pid for pid, parent in links.items() if parent in family} - family:
        family |= children
    return family - {os.getpid()}


@contextlib.contextmanager
def adopting_orphans() -> Iterator[None]:
    """A collector detaches itself. This keeps it among our descendants."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).prctl(set_child_subreaper, 0)


def cpu_ns(pid: int) -> int:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    try:
        return time.clock_gettime_ns(clock.value) if clock.value != 0 else 0
    except OSError:
        return 0


@dataclass
class Figures:
    inside: list[float] = field(default_factory=list)  # The program's own, one for each turn.
    outside_ns: int = 0  # The CPU time of the tool's other processes, in all those turns.


class Worker:
    """Answers each line with "figure N PID". A tool may print other lines."""

    def __init__(self, command: Command, first_work: str) -> None:
        others = descendants()
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors, text=True
        )
        self.ask(first_work)
        self.tools = descendants() - others - {self.program}

    def ask(self, work: str) -> float:
        assert self.process.stdout is not None
        print(work, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("figure "):
                _, figure, program = line.split()
                self.program = int(program)
                return float(figure)
        self.errors.seek(0)
        sys.exit(f"{self.process.args!r} ended at '{work}':\n{self.errors.read()}")

    def take_turn(self, work: str, figures: Figures) -> None:
        """It lasts until the tool has caught up."""
        pause_ns = 10_000_000
        began = now = sum(map(cpu_ns, self.tools))
        figures.inside.append(self.ask(work))
        while self.tools:
            before = sum(map(cpu_ns, self.tools))
            time.sleep(pause_ns / 1e9)
            now = sum(map(cpu_ns, self.tools))
            if now - before < pause_ns / 10:
                break
        figures.outside_ns += now - began

    def close(self) -> None:
        self.process.communicate()
        self.errors.close()


def contest(
    commands: Sequence[Command], works: Sequence[Sequence[str]], sessions: int, rounds: int
) -> list[list[Figures]]:
    """For each work, which is a line for each command, the figures of each command.

    Each session has new processes, since one process can be lucky in its addresses.
    """
    table = [[Figures() for _ in commands] for _ in works]
    for _ in range(sessions):
        with adopting_orphans(), contextlib.ExitStack() as stack:
            workers = [
                stack.enter_context(contextlib.closing(Worker(command, line)))
                for command, line in zip(commands, works[0])
            ]
            for lines, row in zip(works, table):
                for turn in range(-WARM_UP_ROUNDS, rounds):
                    for worker, line, figures in zip(workers, lines, row):
                        worker.take_turn(line, figures if turn >= 0 else Figures())
    return table


def added(traced: Figures, plain: Figures) -> list[float]:
    return [more - less for more, less in zip(traced.inside, plain.inside)]


def require_whole_traces(setup: Setup, folder: Path) -> None:
    """A tool that drops events would look fast."""
    for run in folder.iterdir():
        command: Command = [setup.vramtrace, "summary", "--json", run]
        summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        if not summary["complete"] or not summary["processes"]:
            sys.exit(f"a trace is incomplete, with {summary['lost_events']} events lost")
