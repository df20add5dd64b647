"""Strides, and with --ops the operators and forward lines, against PyTorch's own account."""

import json
import sys

import pytest
from harness import SOURCES, VRAMTRACE, line_of, torch_python

SCRIPT = SOURCES / "pytorch/torch_operators.py"


def trace(box, wheel, *options):
    """Pairs what PyTorch says of each tensor with its row."""
    said = json.loads(box.run(VRAMTRACE, *options, *torch_python(wheel), SCRIPT).stdout)
    rows = {row["address"]: row for row in box.json("live")["blocks"]}
    assert len(said) == 18
    return [(theirs, rows[address]) for address, theirs in said.items()]


@pytest.mark.pytorch
@pytest.mark.parametrize("wheel", ["NEWEST_TORCH", "OLDER_TORCH"])
def test_a_block_has_its_strides_its_operator_and_its_forward_line(box, wheel):
    backward = line_of(SCRIPT, "for leaf in leaves])")
    for theirs, row in trace(box, wheel, "--ops"):
        assert {key: row[key] for key in theirs} == theirs
        assert row["file"] == str(SCRIPT)
        if row["node"] == "ExpBackward0":
            assert (row["line"], row["forward_file"]) == (backward, str(SCRIPT))


@pytest.mark.pytorch
def test_without_the_option_there_are_strides_and_no_operators(box):
    for theirs, row in trace(box, "OLDER_TORCH"):
        assert (row["strides"], row["operator"], row["node"]) == (theirs["strides"], None, None)


# A profiler that has every function, and whose records have none of the expected values.
OTHER_LAYOUT = """
void _ZN2at14RecordFunctionC1ENS_11RecordScopeE(void* record) { memset(record, 0, 600); }
void _ZN2at14RecordFunctionD1Ev(void) {}
long _ZN2at14RecordFunction15currentThreadIdEv(void) { return 1; }
void _ZN2at14removeCallbackEm(void) {}
"""


@pytest.mark.parametrize("more", ["", OTHER_LAYOUT], ids=["other functions", "other layout"])
def test_an_unknown_pytorch_is_left_alone_and_a_note_says_so(box, more):
    source = box.folder / "torch.c"
    source.write_text(
        "#include <stdlib.h>\n"
        "#include <string.h>\n"
        "void* _ZTVN3c1010TensorImplE[3];\n"
        "void _ZNK2at14RecordFunction4nameEv(void) { abort(); }\n"
        "void _ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE(void) { abort(); }\n"
        "void PyInit__C(void) {}\n" + more
    )
    box.run("gcc", "-shared", "-fPIC", source, "-o", "libtorch.so")
    script = (
        "import ctypes as c; c.CDLL('./libtorch.so').PyInit__C;"
        "c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), 3)"
    )
    errors = box.run(VRAMTRACE, "--ops", sys.executable, "-c", script).stderr
    assert "operators are missing: this PyTorch's profiler has an unknown layout" in errors
