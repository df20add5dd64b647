"""One small program for each family of memory calls gets the right lines and bytes."""

import collections
import re

import pytest
from harness import PROGRAMS

FAMILIES = ["arrays", "host_memory", "ipc", "pitched", "pools", "resets", "virtual_memory"]
CUDA = ["cuda12", "static_simulated"]
PROGRAM_NAMES = [
    *(f"{family}_{build}" for family in FAMILIES for build in [*CUDA, "rocm5", "rocm6"]),
    *(f"graphs_{build}" for build in [*CUDA, "rocm6"]),
    *(f"entry_points_{build}" for build in CUDA),
]


def said(output, verb):
    """The bytes that a program says it keeps, or imports, by device and line."""
    total = collections.Counter()
    for device, size, line in re.findall(rf"{verb} (\S+) (\d+) (\d+)", output):
        total[device, int(line)] += int(size)
    return total


def shown(rows, key):
    return {(row["device"], row["line"]): row[key] for row in rows if row[key]}


@pytest.mark.parametrize("program", PROGRAM_NAMES)
def test_each_line_has_what_it_allocated_and_what_it_kept(box, program):
    output = box.trace(PROGRAMS / program).stdout
    assert output == box.run(PROGRAMS / program).stdout
    box.assert_lines_are(output)
    assert shown(box.json("lines")["lines"], "live_bytes") == said(output, "keeps")
    imported = box.json("lines", "--layer", "imported")["lines"]
    assert shown(imported, "allocated_bytes") == said(output, "imports")
    assert shown(imported, "live_bytes") == {}
    assert {process["unknown_frees"] for process in box.json("summary")["processes"]} == {0}


@pytest.mark.parametrize("build", CUDA)
def test_a_capture_and_a_pending_error_survive_our_questions(box, build):
    output = box.trace(PROGRAMS / f"graphs_{build}").stdout
    for line in ("too large: 2", "last error: 2", "while unfreed: 1"):
        assert line in output.splitlines()
