"""Traces generated programs, and scores `vramtrace leaks` against their known truth.

Failures go to standard error, and the totals to standard output as JSON. The exit status is 1
after a false alarm, a rate that is off by over 10%, or with under 98% of the leaks found.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from generator import Program
from generator_score import Score, passes, totals

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PROGRAMS_PER_RUN = 250


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def trace(seeds, folder, build, python):
    """Leaves each seed's source as seedN.py, and its truth and its trace's path in seedN.json."""
    programs = {folder / f"seed{seed}.py": Program(seed) for seed in seeds}
    for source, program in programs.items():
        source.write_text(program.text)
    runs = Path(tempfile.mkdtemp(prefix="traces-", dir=folder))
    command = [build / "simgpu/with-simgpu", "--torch", "13", build / "bin/vramtrace", "--no-log"]
    command += ["--out", runs, python, HERE / "generator_forks.py", *programs]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    for source, program in programs.items():
        printed = source.with_suffix(".out")
        pid, stayed = map(int, printed.read_text().split())
        printed.unlink()
        [path] = runs.glob(f"*/pid{pid}.vrt")
        record = {
            "plan": str(program.plan),
            "trace": str(path.relative_to(folder)),
            "truth": program.truth() and program.truth() | {"bytes": stayed},
        }
        source.with_suffix(".json").write_text(json.dumps(record))


def score(seed, folder, build):
    record = json.loads((folder / f"seed{seed}.json").read_text())
    path = folder / record["trace"]
    command = [build / "bin/vramtrace", "leaks", "--json", path]
    answer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    if not answer["complete"]:
        sys.exit(f"{path} is incomplete")
    result = Score(record["truth"], answer["leaks"])
    if result.faults:
        heading = f"seed {seed}: {', '.join(result.faults)} ({record['plan']})"
        files = f"{folder / f'seed{seed}.py'}  {path}"
        print(heading, files, *result.describe(), sep="\n  ", file=sys.stderr)
    return result


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=seed_range, help="such as 7, or 0-999")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--python", type=Path, help="one with PyTorch for CUDA 13, for tracing")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the sources and traces here")
    parser.add_argument("--rescore", action="store_true", help="use the traces that --keep has")
    arguments = parser.parse_args()
    if not arguments.seeds:
        parser.error("the range of seeds is empty")
    if not (arguments.keep if arguments.rescore else arguments.python):
        parser.error("give --python to trace, or --keep and --rescore")
    if arguments.rescore:
        for seed in arguments.seeds:
            if not (arguments.keep / f"seed{seed}.json").exists():
                parser.error(f"{arguments.keep} has no trace of seed {seed}")
    return arguments


def main():
    arguments = parse_arguments()
    seeds, build = arguments.seeds, arguments.build.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if not arguments.rescore:
            for first in range(0, len(seeds), PROGRAMS_PER_RUN):
                trace(seeds[first : first + PROGRAMS_PER_RUN], folder, build, arguments.python)
        total = totals([score(seed, folder, build) for seed in seeds])
    print(json.dumps(total))
    return 0 if passes(total) else 1


if __name__ == "__main__":
    sys.exit(main())
