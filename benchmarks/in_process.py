"""What vramtrace adds to the program itself, beside its peers."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from rows import HERE, Benchmark, Command, Row, Setup
from workers import Figures, added, contest, require_whole_traces

NANOSECONDS = "{:,.0f} ns"

# As in native_pairs.cc, torch_work.py and framework_work.py.
NATIVE_PAIRS = 100_000
THREADED_PAIRS = 400_000
TENSOR_PAIRS = 10_000
MANY_STEPS = 600
FRAMEWORK_BLOCKS = 2000


def traced(setup: Setup, *options: str) -> Command:
    return [setup.vramtrace, "-o", setup.scratch / "runs", *options, "--"]


def outside(figures: Figures, per_turn: int) -> float:
    return figures.outside_ns / len(figures.inside) / per_turn


def against_heaptrack(
    setup: Setup, allocator: str, works: dict[str, str], pairs: int, rounds: int
) -> Iterator[Row]:
    program = setup.build / "benchmarks/native_pairs"
    heaptrack: Command = ["heaptrack", "-o", setup.scratch / "heap"]
    plain = setup.on_gpu(program)
    commands = [plain, [*traced(setup), *plain], plain, setup.on_gpu(*heaptrack, program)]
    lines = [
        [f"{name}/{work}" for name in (allocator, allocator, "heap", "heap")] for work in works
    ]
    table = contest(commands, lines, sessions=3, rounds=rounds)
    require_whole_traces(setup, setup.scratch / "runs")
    for title, (our_plain, ours, their_plain, theirs) in zip(works.values(), table):
        yield Row(
            title,
            NANOSECONDS,
            added(ours, our_plain),
            "heaptrack",
            added(theirs, their_plain),
            f"{outside(ours, pairs):,.0f} ns; heaptrack {outside(theirs, pairs):,.0f} ns",
        )


def native(setup: Setup) -> Iterator[Row]:
    works = {
        f"{paths}/{depth}": f"`cudaMalloc` and `cudaFree`, depth {depth}, {variety}"
        for depth in (16, 64)
        for paths, variety in ((1, "one path"), (1000, "1,000 paths"))
    }
    works["1024/32"] = "`cudaMalloc` and `cudaFree`, depth 32, ten two-way forks"
    works["json"] = "`cudaMalloc` and `cudaFree` for each `new` and `delete` of nlohmann/json"
    return against_heaptrack(setup, "gpu", works, NATIVE_PAIRS, rounds=20)


def threads(setup: Setup) -> Iterator[Row]:
    works = {f"on{n}/16": f"A pool's block and its free, on {n} threads" for n in (2, 8, 64)}
    return against_heaptrack(setup, "pool", works, THREADED_PAIRS, rounds=1)


def frameworks(setup: Setup) -> Iterator[Row]:
    cache, script = Path(os.environ["CACHE"]), HERE / "framework_work.py"

    def on_gpu(release: str, cuda: str) -> Command:
        python = cache / release / "bin/python"
        return setup.on_gpu("--framework", cuda, python, script, release.partition("-")[0])

    works: dict[str, Command] = {
        "`cupy.empty` and its free": on_gpu("cupy-14.2.0", "13"),
        "A call of a `jax.jit` function with one result": on_gpu("jax-0.12.1", "13"),
        "An eager operation of TensorFlow's": on_gpu("tensorflow-2.22.1", "12"),
        "A named tensor of ggml's, put in a buffer": [
            setup.torch_python,
            script,
            "ggml",
            cache / "llama-9222",
        ],
    }
    for title, work in works.items():
        [[plain, ours]] = contest([work, [*traced(setup), *work]], [["go", "go"]], 2, rounds=20)
        require_whole_traces(setup, setup.scratch / "runs")
        aside = f"{outside(ours, FRAMEWORK_BLOCKS):,.0f} ns"
        yield Row(title, NANOSECONDS, added(ours, plain), "The work itself", plain.inside, aside)


def tensors(setup: Setup) -> Iterator[Row]:
    work = setup.with_torch(HERE / "torch_work.py")
    commands = [work, [*traced(setup), *work], [*work, "python"]]
    commands += [[*traced(setup, "--native"), *work], [*work, "all"]]
    lines = {"one line": "one line", "many lines": "1,000 paths and 64 shapes"}
    lines["in a model"] = "in a model's innermost module"
    table = contest(commands, [[line] * len(commands) for line in lines], sessions=2, rounds=40)
    require_whole_traces(setup, setup.scratch / "runs")
    for column, title, stacks in (
        (1, "A CUDA tensor and its free", "python"),
        (3, "The same with `--native`", "all"),
    ):
        for variety, row in zip(lines.values(), table):
            yield Row(
                f"{title}, {variety}",
                NANOSECONDS,
                added(row[column], row[0]),
                f'PyTorch, `stacks="{stacks}"`',
                added(row[column + 1], row[0]),
                NANOSECONDS.format(outside(row[column], TENSOR_PAIRS)),
            )


def outside_steady_training(setup: Setup) -> float:
    """The collector works in its own time, so only a long stretch of steps shows its share."""
    work = setup.with_torch(HERE / "torch_work.py")
    commands = [work, [*traced(setup), *work]]
    [(plain, ours)] = contest(commands, [["many steps"] * 2], sessions=1, rounds=3)
    return outside(ours, MANY_STEPS) / statistics.median(plain.inside)


def training(setup: Setup) -> Iterator[Row]:
    script = HERE / "torch_work.py"
    memray: Command = ["-m", "memray", "run", "--quiet", "--force", "--no-compress", "-o"]
    work = setup.with_torch(script)
    commands = [
        work,
        [*traced(setup), *work],
        setup.with_torch(*memray, setup.scratch / "memray", script),
    ]
    steps, memory = contest(commands, [["step"] * 3, ["resident"] * 3], sessions=3, rounds=100)
    require_whole_traces(setup, setup.scratch / "runs")
    plain, ours, theirs = steps
    step_ns = statistics.median(plain.inside)
    yield Row(
        f"Slowdown of a tiny transformer's step of {step_ns / 1e6:.1f} ms",
        "{:+.1%}",
        [more / step_ns for more in added(ours, plain)],
        "memray",
        [more / step_ns for more in added(theirs, plain)],
        f"{outside_steady_training(setup):.1%} of the step",
    )
    plain, ours, theirs = memory
    yield Row(
        "Resident memory added to that process",
        "{:.1f} MiB",
        [more / 2**20 for more in added(ours, plain)],
        "memray",
        [more / 2**20 for more in added(theirs, plain)],
    )


def track(setup: Setup) -> Iterator[Row]:
    work = setup.with_torch(HERE / "torch_work.py")
    command: Command = [*traced(setup), "env", f"PYTHONPATH={HERE.parent / 'python'}", *work]
    rounds = 100
    lines = [["track"], ["catch up"], ["track"]]
    [early], [catching_up], [late] = contest([command], lines, sessions=1, rounds=rounds)
    require_whole_traces(setup, setup.scratch / "runs")
    for title, figures in (
        ("`MemTracker.track()`, with 10,000 live tensors", early),
        (f"The same, {2 * TENSOR_PAIRS * rounds:,} events later", late),
    ):
        yield Row(title, "{:.2f} ms", [ns / 1e6 for ns in figures.inside])
    yield Row("The same, for each event since the last call", NANOSECONDS, catching_up.inside)


def late(setup: Setup) -> Iterator[Row]:
    runs = setup.scratch / "runs"
    packages = f"{setup.build / 'share/vramtrace/python'}:{os.environ['CLIENTS']}"
    settings: Command = ["env", f"PYTHONPATH={packages}", f"VRAMTRACE_OUT={runs}"]
    start = [*settings, *setup.with_torch(HERE / "late_work.py")]
    times = [float(subprocess.check_output(start)) for _ in range(5)]
    yield Row("`vramtrace.start()`, once distilgpt2 has trained a step", "{:,.0f} ms", times)

    work = setup.with_torch(HERE / "torch_work.py")
    commands = [work, [*settings, *work, "late"], [*traced(setup), *work]]
    [(plain, ours, launched)] = contest(commands, [["many lines"] * 3], sessions=2, rounds=40)
    require_whole_traces(setup, runs)
    yield Row(
        "A CUDA tensor and its free after that, 1,000 paths and 64 shapes",
        NANOSECONDS,
        added(ours, plain),
        "Under the launcher",
        added(launched, plain),
    )


def start_up(setup: Setup) -> Iterator[Row]:
    program = shutil.which("true") or "/bin/true"
    plain = {"VRAMTRACE_OUT": str(setup.scratch)}
    preloaded = {**plain, "LD_PRELOAD": str(setup.build / "lib/libvramtrace.so")}

    def milliseconds(environment: dict[str, str]) -> float:
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(program, [program], environment), 0)
        return (time.perf_counter() - began) * 1000

    figures = [milliseconds(preloaded) - milliseconds(plain) for _ in range(500)]
    yield Row("Start-up added to a process that never allocates", "{:.2f} ms", figures)


BENCHMARKS: dict[str, Benchmark] = {
    "tensors": tensors,
    "native": native,
    "threads": threads,
    "training": training,
    "frameworks": frameworks,
    "track": track,
    "late": late,
    "start-up": start_up,
}
