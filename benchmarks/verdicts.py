"""How often `leaks` is right about generated programs, and what a walk for keepers costs."""

import json
import subprocess
import sys
from collections.abc import Iterator

from rows import HERE, Benchmark, Command, Row, Setup

RUNNER = HERE.parent / "tests/programs/verdicts/generator_run.py"
SEEDS = "0-999"


def leaks(setup: Setup) -> Iterator[Row]:
    command: Command = [sys.executable, RUNNER, SEEDS, "--build", setup.build]
    command += ["--python", setup.torch_python]
    # A poor score is a figure too, so the exit status is not checked.
    output = subprocess.run(command, stdout=subprocess.PIPE).stdout
    if not output:
        sys.exit("the generated programs could not be traced")
    total = json.loads(output)
    found, right = total["found"], total["found"] - total["wrong_rates"]
    yield Row(
        "Generated programs with a false alarm",
        f"{{:,}} of {total['programs']:,}",
        [total["false_alarms"]],
    )
    yield Row("Their leaks that are found", f"{{:,}} of {total['leaks']:,}", [found])
    yield Row("Found leaks whose rate is within 10%", f"{{:,}} of {found:,}", [right])


def keepers(setup: Setup) -> Iterator[Row]:
    for objects in 300_000, 4_800_000:
        runs = setup.scratch / str(objects)
        command: Command = [setup.vramtrace, "-o", runs, setup.torch_python]
        command += [HERE / "keepers_work.py", str(objects)]
        memory = int(subprocess.run(command, capture_output=True, check=True).stdout)
        dump: Command = [setup.build / "programs/dump_walks", *runs.glob("*/*.vrt")]
        *short, long, _at_exit = map(json.loads, subprocess.check_output(dump).splitlines())
        if not all(walk["blocks"].get("kept[*]") for walk in [*short, long]):
            sys.exit("a walk missed the keeper")
        # PyTorch brings about 200,000 objects of its own.
        heap = f"{(objects + 200_000) / 1e6:g} million objects"
        yield Row(f"A short walk, {heap}", "{:.0f} ms", [walk["pause_us"] / 1e3 for walk in short])
        how = "of all" if long["is_whole"] else f"that stops at {long['objects'] / 1e6:.1f} million"
        yield Row(f"A long walk {how}, {heap}", "{:.0f} ms", [long["pause_us"] / 1e3])
        yield Row("The same: memory, while it lasts", "{:.0f} MiB", [memory / 2**20])


BENCHMARKS: dict[str, Benchmark] = {"leaks": leaks, "keepers": keepers}
