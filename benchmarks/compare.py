"""Runs vramtrace beside its peers, and prints the table of docs/reference/performance.md."""

import argparse
import tempfile
from pathlib import Path

import analysis
import in_process
import long_run
import report_page
import verdicts
from rows import Row, Setup

BENCHMARKS = {
    **in_process.BENCHMARKS,
    **analysis.BENCHMARKS,
    **long_run.BENCHMARKS,
    **report_page.BENCHMARKS,
    **verdicts.BENCHMARKS,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("torch_python", type=Path)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark '{name}'; there are: {', '.join(BENCHMARKS)}")
    print(Row.HEADER, flush=True)
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            setup = Setup(arguments.build.absolute(), arguments.torch_python, Path(scratch))
            for row in BENCHMARKS[name](setup):
                print(row.markdown(), flush=True)


if __name__ == "__main__":
    main()
