"""A server with random shapes, at 100 million events and at ten times as many."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rows import Benchmark, Command, Row, Setup
from workers import adopting_orphans, cpu_ns, descendants

EVENTS = 100_000_000
EVENTS_PER_REQUEST = 122  # As in served.cc.
ROUNDS = 5
MIB = 1 << 20

Figures = dict[tuple[str, str], list[float]]  # By the row's title and unit.


def peak_mebibytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def link_of(pid: int, name: str) -> str:
    """Empty for a process that has ended."""
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/{name}")
    return ""


def wait_until_idle(pid: int) -> None:
    """The server makes events faster than two cores can replay them."""
    while True:
        before = cpu_ns(pid)
        time.sleep(1)
        if cpu_ns(pid) - before < 100_000_000:
            return


def serve(setup: Setup, runs: Path, events: int) -> Figures:
    program = setup.build / "programs/served"
    command: Command = [setup.vramtrace, "-o", runs, program]
    pipe = subprocess.PIPE
    with (
        adopting_orphans(),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as launcher,
    ):
        assert launcher.stdout is not None
        print(-(-events // EVENTS_PER_REQUEST), file=launcher.stdin, flush=True)
        launcher.stdout.readline()
        family = descendants()
        [collector] = [pid for pid in family if "/rings-" in link_of(pid, "fd/3")]
        [server] = [pid for pid in family if link_of(pid, "exe").endswith("/served")]
        wait_until_idle(collector)
        processes = {"program": server, "launcher": launcher.pid, "collector": collector}
        figures = {
            (f"Memory of the {name}", "{:.0f} MiB"): [peak_mebibytes(pid)]
            for name, pid in processes.items()
        }
        launcher.communicate()
    for title, pattern in (("Trace", "*/*.vrt"), ("Log", "*/*.txt")):
        size = sum(path.stat().st_size for path in runs.glob(pattern))
        figures[f"{title} on the disk", "{:,.0f} MiB"] = [size / MIB]
    return figures


def time_views(setup: Setup, runs: Path) -> Figures:
    live = json.loads(subprocess.check_output([setup.vramtrace, "live", "--json", runs]))
    if not live["complete"]:
        sys.exit(f"{runs} is incomplete")
    seconds = max(block["age_us"] for block in live["blocks"]) / 1e6
    figures: Figures = {}
    for turn in range(ROUNDS):
        share = (turn + 0.5) / ROUNDS
        views: dict[str, Command] = {
            "summary": ["summary"],
            "lines": ["lines"],
            "leaks": ["leaks"],
            "diff": ["diff", runs],
            "live --at peak": ["live", "--at", "peak"],
            "live --at TIME": ["live", "--at", f"{share * seconds:.6f}s"],
            "live --at MARK": ["live", "--at", f"thousand#{int(share * 2 * len(live['blocks']))}"],
            "top --once": ["top", "--once"],
            "report": ["report", "-o", "-"],
        }
        most = 0.0
        for title, words in views.items():
            began = time.perf_counter()
            view = subprocess.Popen([setup.vramtrace, *words, runs], stdout=subprocess.DEVNULL)
            _, view.returncode, usage = os.wait4(view.pid, 0)
            if view.returncode != 0:
                sys.exit(f"{title} failed")
            figures.setdefault((f"`{title}`", "{:.2f} s"), []).append(time.perf_counter() - began)
            most = max(most, usage.ru_maxrss / 1024)
        figures.setdefault(("Memory of the largest of those views", "{:.0f} MiB"), []).append(most)
    return figures


def week(setup: Setup) -> Iterator[Row]:
    short, long = (
        serve(setup, runs, events) | time_views(setup, runs)
        for runs, events in (
            (setup.scratch / "short", EVENTS),
            (setup.scratch / "long", 10 * EVENTS),
        )
    )
    for (title, unit), figures in long.items():
        yield Row(f"{title}, 1 billion events", unit, figures, "100 million", short[title, unit])


BENCHMARKS: dict[str, Benchmark] = {"week": week}
