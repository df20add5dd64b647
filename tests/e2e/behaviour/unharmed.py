"""Checks that a traced run behaves like an untraced one."""

import collections
import re

from harness import prefix


def own_files(box):
    files = (path for path in box.folder.iterdir() if path.is_file())
    return {path.name: path.read_bytes() for path in files}


def assert_allocations_are(box, output):
    """Checks `lines`, over all processes, against what was printed through Expect()."""
    expected, seen = collections.Counter(), collections.Counter()
    for size, line, file in re.findall(r"allocates cuda:0 (\d+) (\d+) (.*)", output):
        expected[file, int(line), "count"] += 1
        expected[file, int(line), "bytes"] += int(size)
    for row in box.json("lines")["lines"]:
        seen[row["file"], row["line"], "count"] += row["allocations"]
        seen[row["file"], row["line"], "bytes"] += row["allocated_bytes"]
    assert expected
    assert seen == expected
    assert len(list(box.folder.glob("vramtrace-runs/*"))) == 1


def run_alike(box, how, *command, **options):
    """Runs the command plain and then traced, in one folder. Returns its output."""
    before = own_files(box)
    plain = box.run(*command, **options)
    files = own_files(box)
    for name in files.keys() - before.keys():
        (box.folder / name).unlink()
    traced = box.run(*prefix(how), *command, **options)
    assert traced.stdout == plain.stdout
    assert own_files(box) == files
    # The launcher's summary comes last.
    assert traced.stderr.startswith(plain.stderr)
    assert how == "launcher" or traced.stderr == plain.stderr
    return traced.stdout


def assert_unharmed(box, how, *command, **options):
    """The program does what it does without us, and its allocations are on their lines."""
    assert_allocations_are(box, run_alike(box, how, *command, **options))
