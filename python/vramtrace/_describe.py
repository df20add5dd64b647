"""`describe()`, which reports on tensors, arrays and lists, and finds the line that made each."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from . import _client, _text, _torch


@dataclasses.dataclass
class Description:
    """Describes one argument of `describe()`. A field that does not apply to it is None."""

    kind: str
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    device: str = "cpu"
    storage_bytes: int | None = None
    element_size: int | None = None
    address: int | None = None  # Of its first element.
    storage_address: int | None = None
    contiguous: bool | None = None
    shares_with: list[int] = dataclasses.field(default_factory=list)  # Positions of arguments.
    file: str | None = None
    line: int | None = None
    origin: str = "not allocated by PyTorch"

    def overlaps(self, other: Description) -> bool:
        if not (self.storage_address and self.storage_bytes):
            return False
        if not (other.storage_address and other.storage_bytes):
            return False
        return (
            -self.storage_bytes < self.storage_address - other.storage_address < other.storage_bytes
        )

    def _cells(self) -> list[str]:
        values = [
            self.kind,
            self.shape,
            self.dtype,
            self.device,
            _text.size(self.storage_bytes),
            _text.size(self.element_size),
            hex(self.address) if self.address else None,
            {True: "yes", False: "no", None: None}[self.contiguous],
            ", ".join(f"#{position}" for position in self.shares_with) or None,
            self.origin,
        ]
        return ["-" if value is None else str(value) for value in values]


class Descriptions(list[Description]):
    """The list that `describe()` returns, which prints as a table."""

    def __repr__(self) -> str:
        head = "#|type|shape|dtype|device|storage|element|address|contiguous|shares|allocated at"
        rows = [[str(position), *row._cells()] for position, row in enumerate(self)]
        return _text.table([head.split("|"), *rows], to_the_right={5, 6})


def _of_tensor(tensor: Any) -> Description:
    row = Description(
        type(tensor).__name__,
        None if tensor.is_nested else tuple(tensor.shape),
        str(tensor.dtype).removeprefix("torch."),
        str(tensor.device),
        element_size=tensor.element_size(),
    )
    try:
        storage = tensor.untyped_storage()
        row.storage_address, row.address = storage.data_ptr(), tensor.data_ptr()
        row.storage_bytes, row.contiguous = storage.nbytes(), tensor.is_contiguous()
    except RuntimeError:  # Sparse tensors have no storage, nor do subclasses that wrap others.
        row.storage_address = None
    if not row.storage_address:
        row.origin = "has no storage of its own"
    return row


def _is_tensor(value: object) -> bool:
    return isinstance(value, getattr(_torch.loaded(), "Tensor", ()))


def _interface(value: object) -> Any:
    return getattr(value, "__cuda_array_interface__", None) or getattr(
        value, "__array_interface__", None
    )


def _extent(array: Any) -> tuple[int, int]:
    """The lowest address of the array's memory, and how many bytes that memory spans."""
    if _is_tensor(array):
        return array.untyped_storage().data_ptr(), array.untyped_storage().nbytes()
    interface = _interface(array)
    address, shape, strides = interface["data"][0], interface["shape"], interface.get("strides")
    if strides is None or 0 in shape:
        return address, math.prod(shape) * array.itemsize
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides)]
    lowest = address + sum(reach for reach in reaches if reach < 0)
    return lowest, sum(map(abs, reaches)) + array.itemsize


def _of_array(array: Any) -> Description:
    owner = array
    while _is_array(getattr(owner, "base", None)) or _is_tensor(getattr(owner, "base", None)):
        owner = owner.base
    storage_address, storage_bytes = _extent(owner)
    on_gpu = hasattr(array, "__cuda_array_interface__")
    return Description(
        type(array).__name__,
        tuple(array.shape),
        str(array.dtype),
        f"cuda:{getattr(getattr(array, 'device', None), 'id', '?')}" if on_gpu else "cpu",
        storage_bytes,
        array.itemsize,
        _interface(array)["data"][0],
        storage_address,
        bool(array.flags.c_contiguous),
    )


def _is_array(value: object) -> bool:
    return hasattr(value, "itemsize") and hasattr(value, "flags") and _interface(value) is not None


def _of_list(values: Any) -> Description:
    shape: list[int] = []
    level = [values]
    while level and all(isinstance(item, (list, tuple)) for item in level):
        lengths = set(map(len, level))
        if len(lengths) > 1 or len(shape) == 64:  # Ragged, or it contains itself.
            break
        shape.append(lengths.pop())
        level = list({id(item): item for inner in level for item in inner}.values())
    dtype = ", ".join(sorted({type(item).__name__ for item in level}))
    return Description(type(values).__name__, tuple(shape), dtype or None)


def _of(value: object) -> Description:
    if _is_tensor(value):
        return _of_tensor(value)
    if _is_array(value):
        return _of_array(value)
    if isinstance(value, (list, tuple)):
        return _of_list(value)
    raise TypeError(f"describe() takes tensors, arrays and lists, not {type(value).__name__}")


def describe(*tensors: object) -> Descriptions:
    """What these tensors, arrays or lists are, which share storage, and where each came from."""
    rows = Descriptions(map(_of, tensors))
    addresses = [row.storage_address or 0 for row in rows]
    blocks = _client.ask_figures("blocks", addresses=addresses)["blocks"]
    for row, block in zip(rows, blocks):
        row.shares_with = [
            position
            for position, other in enumerate(rows)
            if other is not row and row.overlaps(other)
        ]
        if block is not None:
            row.file, row.line, row.origin = block["file"], block["line"], block["place"]
    return rows
