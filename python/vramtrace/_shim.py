"""Calls the shim, whose side is in preload/hooks/api/python_package.cc.

In a process without the shim, the functions that record something do nothing.
"""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

from ._errors import Error, not_traced

# PyDLL holds the GIL during a call. These calls are too short for releasing it to pay.
_process = ctypes.PyDLL(None) if os.name == "posix" else None


class _Function:
    """It is looked up until it is found, since the shim may come at any time."""

    def __init__(self, name: str, *arguments: Any, result: Any = None) -> None:
        self._name, self._arguments, self._result = name, arguments, result
        self._found: Any = None

    def exists(self) -> bool:
        if self._found is None:
            found = getattr(_process, f"vramtrace_python_{self._name}", None)
            if found is not None:
                found.argtypes, found.restype = self._arguments, self._result
                self._found = found
        return self._found is not None

    def __call__(self, *arguments: object) -> Any:
        return self._found(*arguments) if self.exists() else None


_text, _id = ctypes.c_char_p, ctypes.c_uint64
_mark = _Function("mark", _text)
_begin = _Function("begin", _id, _text)
_cell = _Function("cell", _text, _text, ctypes.c_uint32, _text)
_start = _Function("start", ctypes.POINTER(_text), result=ctypes.c_int)
_find_keepers = _Function("find_keepers")
hook = _Function("hook", _text, result=ctypes.c_int)
adopt = _Function("adopt", ctypes.c_void_p)
end_region = _Function("end", _id)
milestone = _Function("milestone", _id)  # Records a numbered mark that has no name.
pool_alloc = _Function("pool_alloc", _text, _text, _id, _id, ctypes.c_void_p)
pool_free = _Function("pool_free", _text, _id)
pool_failed = _Function("pool_failed", _text, _text, _id)
segment_begin = _Function("segment_begin")
segment_end = _Function("segment_end")


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace").replace(b"\0", b"\\0")


def is_active() -> bool:
    """Whether this process is being traced."""
    return _mark.exists()


def mark(name: str) -> None:
    """Names this moment, for `--at NAME` and `log --marks`."""
    _mark(encode(str(name)))


def find_keepers() -> None:
    """Only PyTorch's tensors have keepers."""
    if "torch" in sys.modules:
        _find_keepers()


def begin_region(number: int, name: str) -> None:
    _begin(number, encode(name))


def name_cell(file: str, name: str, first_line: int, text: str) -> None:
    _cell(os.fsencode(file), encode(name), first_line, encode(text))


def _paths() -> list[bytes]:
    if not is_active():
        raise not_traced()
    paths = (_text * 3)()
    if not _start(paths):
        raise Error("vramtrace is not recording this process: it cannot write to its run's folder")
    return [path or b"" for path in paths]


def run_folder() -> str:
    """Makes sure that recording has begun."""
    return os.fsdecode(_paths()[0])


def command_and_trace() -> tuple[bytes, bytes]:
    """Makes sure that recording has begun. Returns the paths of the command and of this trace."""
    run, stem, command = _paths()
    if not command:
        raise Error("the vramtrace command was not found beside the shim that traces this process")
    return command, os.path.join(run, stem + b".vrt")
