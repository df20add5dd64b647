"""Reads the walks of a traced program."""

import json

from harness import PROGRAMS, SOURCES

KEEPERS = SOURCES / "keepers"


def walks_of(box):
    """Those of the process that walked most."""
    outputs = [box.run(PROGRAMS / "dump_walks", trace).stdout for trace in box.files("*.vrt")]
    return [json.loads(line) for line in max(outputs, key=len).splitlines()]


def assert_race_is_harmless(box, python, walks, device):
    """The program's results are as untraced, and nearly every walk finds the planted tensor."""
    command = *python, KEEPERS / "racing.py", walks, device
    assert box.trace(*command).stdout == box.run(*command).stdout
    found = [walk["blocks"].get("planted[*]") == 1 for walk in walks_of(box)]
    print(f"\n{sum(found)} of {walks} walks named the planted tensor")
    assert sum(found) >= 0.95 * walks
