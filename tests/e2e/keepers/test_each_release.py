"""A wheel's tensors and graphs are read by offsets that are measured or checked as it runs."""

import json
import signal
import sys

import pytest
from harness import torch_python
from test_each_python import PATHS
from walks import KEEPERS

pytestmark = pytest.mark.pytorch

# These take a walk of Python's whole heap, which a busy machine can cut short.
NOT_THE_USERS = {"garbage", "unfinished", "a library's task"}


@pytest.mark.parametrize("wheel", ["OLDER_TORCH"])
def test_every_way_from_the_users_names_is_found_on_the_gpu(box, wheel):
    command = *torch_python(wheel), KEEPERS / "planted.py", "cuda"
    addresses = json.loads(box.trace(*command, status=-signal.SIGKILL).stdout)["addresses"]
    kept_by = {int(block["address"], 0): block["kept_by"] for block in box.json("live")["blocks"]}
    expected = {name: path for name, path in PATHS.items() if name not in NOT_THE_USERS}
    assert {name: kept_by[addresses[name]] for name in expected} == expected
    assert [note for note in box.json("summary")["notes"] if "was killed" not in note] == []


def test_a_pytorch_without_a_hooked_function_gets_a_note(box):
    """The stand-in has only the function that hands a tensor to Python."""
    wrap = "_Z16THPVariable_WrapRKN2at10TensorBaseE"
    (box.folder / "torch.c").write_text(f"void {wrap}(void) {{}} void use(void) {{ {wrap}(); }}")
    box.run("gcc", "-shared", "-fPIC", "torch.c", "-o", "libtorch.so")
    script = (
        "import ctypes as c; c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), 3);"
        "c.PyDLL('./libtorch.so').use()"
    )
    box.trace(sys.executable, "-c", script)
    [note] = box.json("summary")["notes"]
    assert "categories and modules may be wrong or missing: this PyTorch has no _ZN5torch" in note
