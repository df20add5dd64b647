"""Verdicts for native programs, and what the shim reads of each Python for them."""

import sys
from pathlib import Path

import pytest
from harness import MIB, PROGRAMS, SOURCES, line_of, prerequisite

PROGRAM = SOURCES / "verdicts/without_torch.py"
each_python = pytest.mark.parametrize(
    "version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
)


def leaks(box, version, *arguments):
    box.trace(Path(prerequisite("CACHE"), f"python{version}/bin/python"), PROGRAM, *arguments)
    return [(row["kind"], row["steps"], row["bytes"]) for row in box.json("leaks")["leaks"]]


@each_python
def test_only_what_the_cycle_collector_frees_is_garbage(box, version):
    assert leaks(box, version, "cycle") == [("garbage", 60, 20 * MIB)]
    assert leaks(box, version, "list") == []


@each_python
def test_calls_of_one_module_are_steps_and_those_of_many_are_layers(box, version):
    library = PROGRAMS / "libtracer_state.so"
    assert leaks(box, version, "model", library) == [("growing", 20, 20 * MIB)]
    assert leaks(box, version, "layers", library) == []


def test_the_caller_of_a_shared_helper_is_named_and_its_blocks_alone_are_counted(box):
    source = SOURCES / "verdicts/shared_helper.cc"
    summary = box.trace(PROGRAMS / "shared_helper").stderr
    [leak] = box.json("leaks")["leaks"]
    assert (leak["line"], leak["bytes"]) == (line_of(source, "The helper."), 30 * MIB)
    assert leak["frame"]["line"] == line_of(source, "The caller.")
    assert f"called from {source}:{leak['frame']['line']}" in summary


def test_an_error_that_the_same_line_gets_round_is_forgiven(box):
    tries = (
        "import ctypes as c; malloc = c.CDLL('libcudart.so.12').cudaMalloc;"
        "malloc(None, 64) and malloc(c.byref(c.c_void_p()), 64)"
    )
    assert "last failure" not in box.trace(sys.executable, "-c", tries).stderr
    assert box.memory("cuda:0")["failed"] == 1
