"""`start()`, which opens the shim in a running process. Its side is in preload/hooks/late."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from . import _cells, _shim, _torch
from ._errors import Error, NotTracedError, not_traced

_TENSOR, _SEGMENT, _GRAPHS_SEGMENT, _MAPPED_SEGMENT = range(4)
_CACHING, _STREAM_ORDERED, _UNCACHED, _UNKNOWN = range(4)
_MIB = 1 << 20

_lock = threading.RLock()


class _OldBlock(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_uint64)
        for name in ("address", "bytes", "stream", "device", "kind", "shape")
    ]


class _Survey(ctypes.Structure):
    _fields_ = [
        ("segments", ctypes.POINTER(_OldBlock)),
        ("segment_count", ctypes.c_uint64),
        ("tensors", ctypes.POINTER(_OldBlock)),
        ("tensor_count", ctypes.c_uint64),
        ("allocator", ctypes.c_uint64),
        ("is_rocm", ctypes.c_uint64),
        ("get_objects", ctypes.py_object),
    ]


def _reset_after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


def _find_shim() -> str:
    """A wheel has it inside the package. Other installations have the package under share/."""
    folders = list(sys.modules[__name__.rpartition(".")[0]].__path__)
    for folder in (*folders, *(os.path.normpath(f"{it}/../../../..") for it in folders)):
        if os.path.exists(shim := os.path.join(folder, "lib/libvramtrace.so")):
            return os.path.abspath(shim)
    if command := shutil.which("vramtrace"):
        answer = subprocess.run([command, "--preload-path"], capture_output=True, check=False)
        if answer.returncode == 0:
            return os.fsdecode(answer.stdout.rstrip(b"\n"))
    raise Error(f"libvramtrace.so is not in {folders[0]}/lib; install the package with pip")


def _large_piece_bytes() -> int:
    """An expandable segment is unmapped in whole pieces. Any piece is a multiple of 2 MiB."""
    is_usual = not any("large_segment_size" in value for value in os.environ.values())
    return 20 * _MIB if is_usual else 2 * _MIB


def _list_blocks(snapshot: list[dict[str, Any]]) -> tuple[list[_OldBlock], list[_OldBlock]]:
    segments, tensors = [], []
    large_piece = _large_piece_bytes()
    for segment in snapshot:
        start, size = segment["address"], segment["total_size"]
        place = segment["stream"], segment["device"]
        if segment.get("is_expandable"):
            piece = large_piece if segment["segment_type"] == "large" else 2 * _MIB
            segments += [
                _OldBlock(start + offset, min(piece, size - offset), *place, _MAPPED_SEGMENT)
                for offset in range(0, size, piece)
            ]
        else:
            is_private = any(segment.get("segment_pool_id", ()))
            kind = _GRAPHS_SEGMENT if is_private else _SEGMENT
            segments.append(_OldBlock(start, size, *place, kind))
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                tensors.append(_OldBlock(start, block["size"], *place, _TENSOR))
            start += block["size"]
    return segments, sorted(tensors, key=lambda block: int(block.address))


def _survey_allocator(cuda: Any) -> tuple[int, list[dict[str, Any]]]:
    if not cuda.is_initialized():
        return _CACHING, []
    if cuda.get_allocator_backend() == "cudaMallocAsync":
        return _STREAM_ORDERED, []
    if "1" in (os.environ.get(f"PYTORCH_NO_{it}_MEMORY_CACHING") for it in ("CUDA", "HIP")):
        return _UNCACHED, []
    try:
        return _CACHING, cuda.memory_snapshot()
    except RuntimeError:  # The program has plugged in an allocator of its own.
        return _UNKNOWN, []


def _adopt() -> None:
    torch = _torch.loaded()
    survey = _Survey()
    with contextlib.ExitStack() as stack:
        # Another thread may be in the midst of importing it.
        if hasattr(getattr(torch, "cuda", None), "memory_snapshot"):
            allocator, snapshot = _survey_allocator(torch.cuda)
            segments, tensors = _list_blocks(snapshot)
            survey = _Survey(
                (_OldBlock * len(segments))(*segments),
                len(segments),
                (_OldBlock * len(tensors))(*tensors),
                len(tensors),
                allocator,
                torch.version.hip is not None,
                gc.get_objects,
            )
            stack.enter_context(torch._C.DisableTorchFunction())
        _shim.adopt(ctypes.byref(survey))


def start_with(shim: str | None, out: str | os.PathLike[str] | None) -> Path:
    folder = None if out is None else os.fsencode(os.path.abspath(os.path.expanduser(out)))
    with _lock:
        if not _shim.is_active():
            if sys.platform != "linux":
                raise not_traced()
            if folder is not None:
                _make_folder(folder)
            try:
                ctypes.PyDLL(shim or _find_shim(), mode=os.RTLD_GLOBAL)
            except OSError as error:
                raise Error(f"cannot start tracing here: {error}") from error
        if _shim.hook(folder):
            _adopt()
        _cells.follow_running_shell()
        return Path(_shim.run_folder())


def _make_folder(folder: bytes) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot create {os.fsdecode(folder)}: {error.strerror}") from error


def start(out: str | os.PathLike[str] | None = None) -> Path:
    """Begins to trace this process, unless it is being traced, and returns the run's folder.

    The run goes into the folder `out`: by default $VRAMTRACE_OUT, or else vramtrace-runs.
    """
    return start_with(None, out)


def start_if_possible() -> None:
    """For callers that need no figure yet. Without a late start, asking for one will fail."""
    with contextlib.suppress(NotTracedError):
        start()
