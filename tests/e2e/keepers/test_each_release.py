"""A wheel's tensors and graphs are read by offsets that are measured or checked as it runs."""

import sys

import pytest
from harness import torch_python
from walks import assert_every_way_is_named

pytestmark = pytest.mark.pytorch


@pytest.mark.parametrize("wheel", ["OLDER_TORCH"])
def test_every_way_of_keeping_is_named_on_the_gpu(box, wheel):
    assert_every_way_is_named(box, torch_python(wheel), "cuda")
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
