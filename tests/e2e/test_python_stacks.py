"""Python stacks, read without the GIL, against each interpreter's own view of them."""

import json
from pathlib import Path

import pytest
from harness import SOURCES, prerequisite

ALLOCATE = (
    "import ctypes as c; runtime = c.CDLL('libcudart.so.12');"
    " runtime.cudaMalloc(c.byref(c.c_void_p()), 64)"
)


def python(version):
    return Path(prerequisite("CACHE"), f"python{version}/bin/python")


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_every_stack_is_the_one_that_python_sees(box, version):
    assert box.run(python(version), "-V").stdout.startswith(f"Python {version}.")
    theirs = json.loads(box.trace(python(version), SOURCES / "python_stacks.py").stdout)
    changes = box.changes()
    assert len(changes) == len(theirs) > 4000
    for change in changes:
        innermost, *callers = change["python_stack"]
        assert innermost[2] == "allocate"
        assert callers == theirs[str(change["bytes"])]
        assert change["native_depth"] > 3


def test_a_frame_that_has_not_started_is_shown_only_if_it_is_a_generators(box):
    # Later versions collect garbage only between instructions.
    theirs = json.loads(box.trace(python("3.11"), SOURCES / "unstarted_generators.py").stdout)
    assert {len(stack) for stack in theirs.values()} == {1, 2}
    ours = {str(change["bytes"]): change["python_stack"][1:] for change in box.changes()}
    assert ours == theirs


def test_code_on_the_command_line_is_the_users(box):
    box.trace(python("3.12"), "-c", ALLOCATE)
    [row] = box.json("lines")["lines"]
    assert (row["file"], row["line"], row["function"]) == ("<string>", 1, "<module>")


def test_a_library_allocates_on_the_line_that_calls_it(box):
    (box.folder / "site-packages").mkdir()
    (box.folder / "site-packages/helper.py").write_text(f"def take():\n    {ALLOCATE}\n")
    # As an editor on Windows saves it.
    (box.folder / "main.py").write_bytes(b"\xef\xbb\xbfimport helper; helper.take()  # \x1b[2J\r\n")
    errors = box.trace(python("3.12"), "main.py", env={"PYTHONPATH": "site-packages"}).stderr
    assert "  main.py:1  import helper; helper.take()  # ?[2J\n" in errors
    [row] = box.json("lines", "--mine", "helper")["lines"]
    assert (row["file"], row["line"]) == (str(box.folder / "site-packages/helper.py"), 2)
