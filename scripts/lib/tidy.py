"""Runs clang-tidy on the sources named on standard input: tidy.py BUILD_FOLDER...

Each source is read as the first build that has it compiles it. Parsing headers is most of the time,
so a unity group is read at once. Its texts are joined, as some checks pass over included files.
"""

from __future__ import annotations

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
# Following each assertion into GoogleTest's templates would use up the path analysis, and minutes.
FOR_UNIT_TESTS = ["-Xclang", "-analyzer-config", "-Xclang", "c++-template-inlining=false"]


@dataclass
class Job:
    file: Path
    command: list[str]
    origins: list[str] = field(default_factory=list)  # Of each line of a joined file.

    def run(self) -> bool:
        result = subprocess.run(self.command, stdout=subprocess.PIPE, text=True, check=False)
        place = re.escape(str(self.file)) + r":(\d+)"
        text = result.stdout
        if self.origins:
            text = re.sub(place, lambda match: self.origins[int(match[1]) - 1], text)
        print(text, end="", flush=True)
        return result.returncode == 0


def members_of(file: Path) -> list[Path]:
    if file.parent.name != "Unity":
        return [file]
    return [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())]


def extra(arguments: list[str]) -> list[str]:
    return [f"--extra-arg={argument}" for argument in arguments]


def join(group: Path, members: list[Path], entry: dict[str, str]) -> Job:
    joined = group.with_name(f"joined_{group.name}")
    texts = {member: member.read_text() for member in members}
    joined.write_text("".join(texts.values()))
    origins = [
        f"{member}:{line + 1}" for member in members for line in range(texts[member].count("\n"))
    ]
    flags = shlex.split(entry["command"].partition(" -o ")[0])[1:]
    flags += sorted({f"-iquote{member.parent}" for member in members})
    return Job(joined, [*TIDY, *options_for(members[0]), str(joined), "--", *flags], origins)


def options_for(source: Path) -> list[str]:
    return extra(FOR_UNIT_TESTS) if source.match("tests/unit/*") else []


def alone(source: Path, build: Path) -> Job:
    return Job(source, [*TIDY, *options_for(source), f"-p={build}", str(source)])


def plan(sources: set[Path], builds: list[Path]) -> list[Job]:
    jobs: dict[Path, Job] = {}
    for build in builds:
        found = set()
        for entry in json.loads((build / "compile_commands.json").read_text()):
            file = Path(entry["file"])
            members = [member.resolve() for member in members_of(file)]
            if sources.intersection(members):
                found.update(members)
                is_group = file.parent.name == "Unity"
                jobs[file] = join(file, members, entry) if is_group else alone(file, build)
        sources = sources - found
    # For the rest, clang-tidy borrows the command of a neighbour.
    return [*jobs.values(), *(alone(source, builds[0]) for source in sources)]


def main() -> int:
    sources = {Path(name).resolve() for name in sys.stdin.read().split("\0") if name}
    jobs = plan(sources, [Path(folder) for folder in sys.argv[1:]])
    jobs.sort(key=lambda job: job.file.stat().st_size, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(Job.run, jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
