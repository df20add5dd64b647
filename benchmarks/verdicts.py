"""How often `leaks` is right about generated programs whose truth is known."""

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


BENCHMARKS: dict[str, Benchmark] = {"leaks": leaks}
