"""`Pool`, through which an allocator that is written in Python reports its blocks."""

from __future__ import annotations

import contextlib
import ctypes
import operator
from collections.abc import Iterator, Sequence

from . import _shim


class _Tensor(ctypes.Structure):
    """vramtrace.h's vramtrace_tensor."""

    _fields_ = [
        ("sizes", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_size_t),
        ("dtype", ctypes.c_char_p),
        ("element_bytes", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("category", ctypes.c_char_p),
    ]


def _text(value: object) -> bytes | None:
    return None if value is None else _shim.encode(str(value))


def _unsigned(value: int, what: str) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << 64:
        raise ValueError(f"{what} must be from 0 to 2**64 - 1, and is {number}")
    return number


class Pool:
    """An allocator of the program's own. Its methods record nothing unless the process is traced.

    `device` is such as "cuda:0", "pinned" or "cpu".
    """

    def __init__(self, name: str, device: object = "cuda:0") -> None:
        self._name, self._device = _text(name), _text(device)

    def alloc(
        self,
        address: int,
        size: int,
        *,
        shape: Sequence[int] | None = None,
        dtype: object = None,
        name: str | None = None,
        category: str | None = None,
    ) -> None:
        """The block of `size` bytes has been handed out.

        `dtype` is any name, or a dtype of NumPy's or PyTorch's.
        """
        block = _unsigned(address, "the address"), _unsigned(size, "the size")
        tensor = _Tensor(name=_text(name), category=_text(category))
        if shape is not None:
            tensor.sizes = (ctypes.c_int64 * len(shape))(*shape)
            tensor.rank = len(shape)
            # NumPy's scalar types, such as numpy.float32, are classes.
            if isinstance(dtype, type):
                dtype = dtype.__name__
            word = "" if dtype is None else str(dtype)
            tensor.dtype = _text(word.removeprefix("torch."))
            tensor.element_bytes = getattr(dtype, "itemsize", 0)
        _shim.pool_alloc(self._name, self._device, *block, ctypes.byref(tensor))

    def free(self, address: int) -> None:
        """Call this before the block can be handed out again."""
        _shim.pool_free(self._name, _unsigned(address, "the address"))

    def failed(self, size: int) -> None:
        """A request for `size` bytes could not be served."""
        _shim.pool_failed(self._name, self._device, _unsigned(size, "the size"))

    @contextlib.contextmanager
    def segment(self) -> Iterator[None]:
        """What this thread allocates inside is reserved for the pool, and not in use."""
        _shim.segment_begin()
        try:
            yield
        finally:
            _shim.segment_end()
