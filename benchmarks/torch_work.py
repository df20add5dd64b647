"""torch_work.py [python|all|late]: each line of input names some work to do once and measure.
An argument turns on PyTorch's own recorder with those stacks, or starts vramtrace late."""

import functools
import gc
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

PAIRS = 10_000
DEPTH = 30
STEPS = 2
MANY_STEPS = 600
LIVE_TENSORS = 10_000
TRACKS = 50


def time_each(count: int, work: Callable[[], object]) -> float:
    began = time.thread_time_ns()
    work()
    return (time.thread_time_ns() - began) / count


def at_depth(frames: int, work: Callable[[], object]) -> float:
    frames_of_harness = 4
    return at_depth(frames - 1, work) if frames > frames_of_harness else time_each(PAIRS, work)


def one_line() -> None:
    for _ in range(PAIRS):
        torch.empty(1024, device="cuda")


def make_ways() -> list[Callable[..., object]]:
    source = "lambda rest, size: rest[0](rest[1], size) if rest else empty(size, device='cuda')"
    return [eval(compile(source, f"way{way}.py", "eval"), vars(torch)) for way in range(10)]


def make_calls() -> list[tuple[Callable[..., object], object, tuple[int, int]]]:
    """Through three forks of ten ways each, for one of 64 shapes."""
    ways, dice = make_ways(), random.Random(1)
    return [
        (first, (second, (third, None)), (dice.randint(1, 8), dice.randint(1, 8) * 128))
        for first, second, third in (dice.choices(ways, k=3) for _ in range(PAIRS))
    ]


CALLS = make_calls()


def many_lines() -> None:
    for first, rest, size in CALLS:
        first(rest, size)


class Leaf(torch.nn.Module):  # type: ignore[misc]
    def forward(self) -> None:
        one_line()


class Branch(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, child: torch.nn.Module) -> None:
        super().__init__()
        self.child = child

    def forward(self) -> None:
        self.child()


MODEL = Branch(Branch(Leaf()))
FRAMES_OF_MODEL = 10


@functools.cache
def trainer() -> Callable[[], None]:
    """A transformer so narrow that it has almost no arithmetic to do."""
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
    model = torch.nn.Sequential(
        torch.nn.Embedding(64, 16),
        torch.nn.TransformerEncoder(layer, 4),
        torch.nn.Linear(16, 64),
    )
    optimizer = torch.optim.Adam(model.parameters())
    tokens = torch.randint(64, (2, 8))

    def train() -> None:
        for _ in range(STEPS):
            optimizer.zero_grad()
            logits = model(tokens).flatten(0, 1)
            torch.nn.functional.cross_entropy(logits, tokens.flatten()).backward()
            optimizer.step()

    return train


@functools.cache
def tracker() -> tuple[Callable[[], None], list[torch.Tensor]]:
    from vramtrace import MemTracker

    live = [torch.empty(1 + i % 500, device="cuda") for i in range(LIVE_TENSORS)]
    return MemTracker(path=f"{os.environ['VRAMTRACE_RUN']}/").track, live


def time_track() -> float:
    """On the wall clock, since the answer comes from another process."""
    track, live = tracker()
    times = []
    for _ in range(TRACKS):
        live[0] = torch.empty(live[0].numel() % 7 + 1, device="cuda")
        began = time.perf_counter_ns()
        track()
        times.append(time.perf_counter_ns() - began)
    return statistics.median(times)


def time_catching_up() -> float:
    """What each event since the last call adds to track()."""
    track, _ = tracker()
    one_line()
    began = time.perf_counter_ns()
    track()
    return (time.perf_counter_ns() - began) / (2 * PAIRS)


def resident_bytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


WORK: dict[str, Callable[[], float]] = {
    "one line": lambda: at_depth(DEPTH - 1, one_line),
    "many lines": lambda: at_depth(DEPTH - 4, many_lines),
    "in a model": lambda: at_depth(DEPTH - FRAMES_OF_MODEL, MODEL),
    "step": lambda: time_each(STEPS, trainer()),
    "many steps": lambda: statistics.fmean(WORK["step"]() for _ in range(MANY_STEPS // STEPS)),
    "track": time_track,
    "catch up": time_catching_up,
    "resident": resident_bytes,
}

if __name__ == "__main__":
    gc.disable()
    torch.set_num_threads(1)
    if sys.argv[1:] == ["late"]:
        import vramtrace

        one_line()
        vramtrace.start()
    elif len(sys.argv) > 1:
        # A bounded history, which is kinder to the recorder than one that keeps growing.
        torch.cuda.memory._record_memory_history(stacks=sys.argv[1], max_entries=100_000)
    for line in sys.stdin:
        print("figure", WORK[line.strip()](), os.getpid(), flush=True)
