"""compare.py BUILD TORCH_PYTHON: what vramtrace adds to an allocation and free, beside its peers.

Times are the allocating thread's CPU time. Rounds are interleaved, so that all contenders meet the
same noise, and each round gives one ratio.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Union

Command = list[Union[str, Path]]

HERE = Path(__file__).resolve().parent
NATIVE_ROUNDS = 7
TORCH_ROUNDS = 25
WARM_UP_ROUNDS = 3


def report(work: str, peer: str, ours: list[float], theirs: list[float], goal: float) -> None:
    ratios = sorted(mine / other for mine, other in zip(ours, theirs))
    ratio = statistics.median(ratios)
    verdict = "met" if ratio < goal else "MISSED"
    print(
        f"{work:<28} +{statistics.median(ours):4.0f} ns   {peer:<18} "
        f"+{statistics.median(theirs):4.0f} ns   ratio {ratio:.2f} "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f})   goal {goal}: {verdict}",
        flush=True,
    )


def time_native(command: Command, name: str) -> float:
    options = [f"--benchmark_filter=^{name}/", "--benchmark_format=json"]
    output = subprocess.run([*command, *options], capture_output=True, text=True, check=True).stdout
    # heaptrack prints around the program's own output.
    found = re.search(r"^\{.*^\}", output, re.DOTALL | re.MULTILINE)
    if found is None:
        sys.exit(f"no result from {command}: {output}")
    return float(json.loads(found.group())["benchmarks"][0]["cpu_time"])


def compare_native(build: Path, vramtrace: Command, scratch: str) -> None:
    simulated: Command = [build / "simgpu/with-simgpu"]
    program = build / "benchmarks/native_pairs"

    def added(tool: Command, name: str) -> float:
        traced = time_native([*simulated, *tool, program], name)
        return traced - time_native([*simulated, program], name)

    for depth in (16, 64):
        ours, theirs = [], []
        for _ in range(NATIVE_ROUNDS):
            ours.append(added(vramtrace, f"gpu/{depth}"))
            theirs.append(added(["heaptrack", "-o", f"{scratch}/heap"], f"heap/{depth}"))
        report(f"native, depth {depth}", "heaptrack", ours, theirs, 1.0)


def time_batch(worker: "subprocess.Popen[str]") -> float:
    assert worker.stdin is not None
    assert worker.stdout is not None
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare_torch(build: Path, vramtrace: Command, python: str) -> None:
    plain: Command = [
        build / "simgpu/with-simgpu",
        "--torch",
        "13",
        python,
        HERE / "torch_pairs.py",
    ]
    with ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            )
            for command in (plain, [*vramtrace, *plain], [*plain, "--recorder"])
        ]
        rounds = [list(map(time_batch, workers)) for _ in range(WARM_UP_ROUNDS + TORCH_ROUNDS)]
    del rounds[:WARM_UP_ROUNDS]
    ours = [traced - base for base, traced, _ in rounds]
    theirs = [recorded - base for base, _, recorded in rounds]
    report("CUDA tensor, Python depth 30", "PyTorch's recorder", ours, theirs, 0.6)


def main() -> None:
    build = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        vramtrace: Command = [build / "bin/vramtrace", "-o", scratch]
        print("Time added to one allocation and free, on the simulated GPU (median, and range):")
        compare_native(build, vramtrace, scratch)
        compare_torch(build, vramtrace, sys.argv[2])


if __name__ == "__main__":
    main()
