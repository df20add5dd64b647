"""VRAMTRACE_CHECK_STACKS: the stacks that the caches give, against libunwind's and Python's."""

import collections
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, SOURCES, prerequisite, torch_python

SCORE = re.compile(r"stacks that differ: (\d+) of (\d+) from libunwind's, (\d+) of (\d+) from Py")
Score = collections.namedtuple("Score", "native_wrong native python_wrong python")

# Lines are worked out from co_firstlineno, which Python itself never changes.
MOVES_A_FUNCTION = """
import ctypes
runtime = ctypes.CDLL("libcudart.so.12")
def allocate():
    runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), 64)
allocate.__code__ = allocate.__code__.replace(co_firstlineno=123456)
fields = (ctypes.c_int * 32).from_address(id(allocate.__code__))
for _ in range(3):
    allocate()
    fields[list(fields).index(allocate.__code__.co_firstlineno)] += 1
"""

# A module is known by its name, which the loader itself never changes.
RENAMES_A_LIBRARY = """
import ctypes
runtime = ctypes.CDLL("libcudart.so.12")
name = ctypes.c_char_p.from_address(ctypes.CDLL("libc.so.6")._handle + 8)
for spelling in [name.value, name.value, b"/" + name.value]:
    name.value = spelling
    runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), 64)
"""


@pytest.fixture
def box(box):
    box.env["VRAMTRACE_CHECK_STACKS"] = "1"
    return box


def score(result):
    [figures] = SCORE.findall(result.stderr)
    return Score(*map(int, figures))


def python(version):
    return Path(prerequisite("CACHE"), f"python{version}/bin/python")


def test_with_alloca_signal_frames_and_coroutines(box):
    result = box.trace(PROGRAMS / "odd_stacks")
    box.assert_lines_are(result.stdout)
    assert score(result).native > 3000
    assert score(result).native_wrong == 0


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.15"])
def test_with_generators_threads_and_reused_code_objects(box, version):
    found = score(box.trace(python(version), SOURCES / "stacks/python_stacks.py"))
    assert min(found.native, found.python) > 2000
    assert (found.native_wrong, found.python_wrong) == (0, 0)


@pytest.mark.pytorch
def test_in_pytorch_training(box):
    command = *torch_python("NEWEST_TORCH"), SOURCES / "pytorch/torch_training.py", "transformer"
    found = score(box.trace("--native", *command))
    assert min(found.native, found.python) > 1000
    assert (found.native_wrong, found.python_wrong) == (0, 0)


def test_a_native_stack_that_is_wrong_is_counted(box):
    found = score(box.trace(python("3.12"), "-c", RENAMES_A_LIBRARY))
    assert (found.native_wrong, found.native) == (1, 2)


def test_a_python_stack_that_is_wrong_is_counted(box):
    found = score(box.trace(python("3.12"), "-c", MOVES_A_FUNCTION))
    assert (found.python_wrong, found.python) == (2, 4), "three allocations, and the context"


def test_a_python_that_hides_its_walker_is_not_passed_in_silence(box):
    result = box.trace(python("3.14"), "-c", MOVES_A_FUNCTION)
    assert "Python's stacks go unchecked" in result.stderr
    assert score(result).python == 0
