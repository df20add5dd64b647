"""What the analyzer costs: its speed beside heaptrack_print, the trace's size, and the waits."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rows import HERE, Benchmark, Command, Row, Setup

EVENTS = 10_000_000
LOGGED_EVENTS = 400_000  # Their log stays under its limit.
ROUNDS = 5
SUMMARY_ROUNDS = 11
TRAINING_SECONDS = 60
LOG_PATIENCE_SECONDS = 30
# With other patterns than its run's, a view cannot use the checkpoints.
FULL_REPLAY = "summary", "--mine", "matches nothing"
VERDICTS = {"healthy": "next: vramtrace", "leak": "GROWING over", "oom": "OUT OF MEMORY"}


@dataclass(frozen=True)
class Churn:
    name: str
    live_blocks: int
    paths: int

    def command(self, setup: Setup, memory: str, events: int) -> Command:
        program = setup.build / "benchmarks/analysis_churn"
        return [program, memory, str(self.live_blocks), str(self.paths), str(events)]


HOT_LOOP = Churn("one hot loop", 1, 1)
VARIED = Churn("1,000 paths and 1,000 live blocks", 1000, 1000)
CROWDED = Churn("1,000 paths and 100,000 live blocks", 100_000, 1000)


def cpu_seconds(*command: object) -> float:
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


def count_events(setup: Setup, run: Path) -> int:
    command: Command = [setup.vramtrace, "summary", "--json", run]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    if not summary["complete"]:
        sys.exit(f"the trace is incomplete, with {summary['lost_events']} events lost")
    rows = summary["processes"][0]["memory"]
    return sum(row["allocations"] + row["frees"] for row in rows if row["layer"] == "in_use")


def record(setup: Setup, churn: Churn, events: int, run: Path, log: bool = False) -> float:
    """Returns the program's CPU time."""
    command = setup.on_gpu(setup.vramtrace, "-o", run, *churn.command(setup, "gpu", events))
    settings = {} if log else {"VRAMTRACE_NO_LOG": "1"}
    result = subprocess.run(command, capture_output=True, check=True, env=os.environ | settings)
    if count_events(setup, run) != events:
        sys.exit(f"the trace does not have {events} events")
    return float(result.stdout)


def summary_speed(setup: Setup) -> Iterator[Row]:
    for churn in (HOT_LOOP, VARIED, CROWDED):
        run = setup.scratch / f"run-{churn.live_blocks}"
        record(setup, churn, EVENTS, run)
        stem = setup.scratch / f"heap-{churn.live_blocks}"
        command = setup.on_gpu("heaptrack", "-o", stem, *churn.command(setup, "heap", EVENTS))
        subprocess.run(command, capture_output=True, check=True)
        [profile] = setup.scratch.glob(f"{stem.name}.*")
        rounds = [
            (
                cpu_seconds(setup.vramtrace, *FULL_REPLAY, run),
                cpu_seconds("heaptrack_print", profile),
            )
            for _ in range(SUMMARY_ROUNDS)
        ]
        yield Row(
            f"A full replay of 10 million events: {churn.name}",
            "{:.1f} million/s",
            [EVENTS / 1e6 / ours for ours, _ in rounds],
            "`heaptrack_print`",
            [EVENTS / 1e6 / theirs for _, theirs in rounds],
        )


def log_that_lags(setup: Setup) -> Iterator[Row]:
    logged: list[float] = []
    unlogged: list[float] = []
    for turn in range(ROUNDS):
        for log, times in ((True, logged), (False, unlogged)):
            seconds = record(setup, VARIED, LOGGED_EVENTS, setup.scratch / f"{turn}-{log}", log)
            times.append(seconds / LOGGED_EVENTS * 1e9)
    yield Row(
        "The program's time for an event, with a log that cannot fold",
        "{:.0f} ns",
        logged,
        peer="No log",
        theirs=unlogged,
    )


def wait_for_row(runs: Path, size: str) -> float:
    deadline = time.time() + LOG_PATIENCE_SECONDS
    [log] = runs.glob("*/*cuda0*.txt")
    while f"Size:({size},)" not in log.read_text():
        if time.time() > deadline:
            sys.exit(f"{log} never showed the tensor of size {size}")
        time.sleep(0.01)
    return time.time()


def training(setup: Setup) -> Iterator[Row]:
    sizes, rates, delays = [], [], []
    for fault, verdict in VERDICTS.items():
        runs = setup.scratch / fault
        program = setup.with_torch(HERE / "analysis_training.py", fault, str(TRAINING_SECONDS))
        timed: Command = ["sh", "-c", '"$@" && date "+ended 0 %s.%N"', "sh", *program]
        command: Command = [setup.vramtrace, "-o", runs, *timed]
        moments = {}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as launcher:
            assert launcher.stdout is not None
            assert launcher.stderr is not None
            for word, size, moment in map(str.split, launcher.stdout):
                moments[word] = float(moment)
                if word == "odd":
                    delays.append(wait_for_row(runs, size) - float(moment))
            summary = launcher.stderr.read()
        done = time.time()
        if launcher.returncode != 0 or verdict not in summary:
            sys.exit(f"the {fault} run did not end with '{verdict}':\n{summary}")
        events = count_events(setup, runs)
        sizes.append(sum(trace.stat().st_size for trace in runs.glob("*/*.vrt")) / events)
        rates.append(events / 1e6 / cpu_seconds(setup.vramtrace, *FULL_REPLAY, runs))
        yield Row(
            f"Wait after a minute's training, {fault} ({events / 1e6:.1f} million events)",
            "{:.2f} s",
            [done - moments["ended"]],
        )
    yield Row("Trace bytes for each event of those runs", "{:.2f}", sizes)
    yield Row("A full replay of their traces", "{:.1f} million/s", rates)
    yield Row("From an allocation in them to its row in the log", "{:.2f} s", delays)


BENCHMARKS: dict[str, Benchmark] = {
    "summary": summary_speed,
    "long-run": training,
    "log": log_that_lags,
}
