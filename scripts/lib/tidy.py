"""Runs clang-tidy on the files named on standard input, each name ending in NUL.

A source is checked with the command of the first build folder that compiles it. Parsing headers is
slow, so the sources of a unity file are checked together. Their texts are joined into one file,
because some checks skip code that comes from an #include.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

TIDY = ["clang-tidy", "--quiet", "--extra-arg=-Wno-ignored-optimization-argument"]
# At its default of 225,000 states for each function, the path analysis is most of the lint's time.
SHALLOW = "max-nodes=20000"
# Following each assertion into GoogleTest's templates would use up those states.
FOR_UNIT_TESTS = "c++-template-inlining=false"


def analyzer_option(setting: str) -> list[str]:
    return [f"--extra-arg={word}" for word in ("-Xclang", "-analyzer-config", "-Xclang", setting)]


@dataclass
class Job:
    file: Path
    sources: list[Path]
    arguments: list[str]
    origins: list[str] = field(default_factory=list)  # "file:line" for each line of a joined file.

    def run(self, deep: bool) -> bool:
        options = [] if deep else analyzer_option(SHALLOW)
        if self.sources[0].match("tests/unit/*"):
            options += analyzer_option(FOR_UNIT_TESTS)
        command = [*TIDY, *options, str(self.file), *self.arguments]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        text = result.stdout
        if self.origins:
            place = re.escape(str(self.file)) + r":(\d+)"
            text = re.sub(place, lambda match: self.origins[int(match[1]) - 1], text)
        print(text, end="", flush=True)
        return result.returncode == 0


def unity_job(unity: Path, command: str) -> Job:
    sources = sources_in(unity)
    texts = {source: source.read_text() for source in sources}
    joined = unity.with_name(f"joined_{unity.name}")
    joined.write_text("".join(texts.values()))
    origins = [
        f"{source}:{line + 1}" for source in sources for line in range(texts[source].count("\n"))
    ]
    flags = shlex.split(command.partition(" -o ")[0])[1:]
    flags += sorted({f"-iquote{source.parent}" for source in sources})
    return Job(joined, sources, ["--", *flags], origins)


def thrust_job(source: Path, cuda: Path) -> Job:
    """No build records nvcc's commands. These sources have no kernels, so they parse as C++."""
    flags = ["-xc++", "-std=c++20", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"]
    flags += [f"-isystem{cuda}/include", f"-isystem{cuda}/include/cccl"]
    return Job(source, [source], ["--", *flags])


def is_unity(file: Path) -> bool:
    return file.parent.name == "Unity"


def sources_in(file: Path) -> list[Path]:
    names = re.findall(r'#include "(.*)"', file.read_text()) if is_unity(file) else [file]
    return [Path(name).resolve() for name in names]


def sources_for(header: Path) -> list[Path]:
    """A header is checked as part of its own source, or else of those in its folder."""
    own = header.with_suffix(".cc")
    return [own] if own.exists() else [*header.parent.glob("*.cc"), *header.parent.glob("*.mm")]


def plan(files: set[Path], builds: list[Path], cuda: Path) -> list[Job]:
    jobs = {file: thrust_job(file, cuda) for file in files if file.suffix == ".cu"}
    wanted = {file for file in files if file.suffix not in (".cu", ".h")}
    wanted.update(*(sources_for(file) for file in files if file.suffix == ".h"))
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            file = Path(entry["file"])
            if wanted.isdisjoint(sources_in(file)):
                continue
            if is_unity(file):
                jobs[file] = unity_job(file, entry["command"])
            else:
                jobs[file] = Job(file, sources_in(file), [f"-p={build}"])
        wanted.difference_update(*(job.sources for job in jobs.values()))
    return list(jobs.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deep", action="store_true", help="do not limit the path analysis")
    parser.add_argument("--allow-unbuilt", action="store_true", help="skip what no build compiles")
    parser.add_argument("--cuda", type=Path, required=True, help="a toolkit that has Thrust")
    parser.add_argument("builds", type=Path, nargs="+", metavar="BUILD_FOLDER")
    options = parser.parse_args()
    files = {Path(name).resolve() for name in sys.stdin.read().split("\0") if name}
    jobs = plan(files, options.builds, options.cuda)
    unbuilt = {file for file in files if file.suffix != ".h"}
    unbuilt.difference_update(*(job.sources for job in jobs))
    for file in sorted(unbuilt):
        print(f"{file} is not checked, because none of these builds compiles it", file=sys.stderr)
    if unbuilt and not options.allow_unbuilt:
        return 1
    # The longest jobs start first, so that no core waits for one at the end.
    jobs.sort(key=lambda job: job.file.stat().st_size, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda job: job.run(options.deep), jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
