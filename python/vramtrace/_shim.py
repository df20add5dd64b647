"""Calls the preloaded shim, whose side is in preload/hooks/api/python_package.cc.

In a process without the shim, the functions that record something do nothing.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

from ._errors import Error, not_traced

# PyDLL holds the GIL during a call. These calls are too short for releasing it to pay.
_process = ctypes.PyDLL(None) if os.name == "posix" else None


def _function(name: str, *arguments: Any, result: Any = None) -> Any:
    function = getattr(_process, f"vramtrace_python_{name}", None)
    if function is None:
        return lambda *_: None
    function.argtypes, function.restype = arguments, result
    return function


_active = hasattr(_process, "vramtrace_python_mark")
_text, _id = ctypes.c_char_p, ctypes.c_uint64
_mark = _function("mark", _text)
_begin = _function("begin", _id, _text)
_cell = _function("cell", _text, _text, ctypes.c_uint32, _text)
_start = _function("start", ctypes.POINTER(_text), result=ctypes.c_int)
end_region = _function("end", _id)
find_keepers = _function("find_keepers")
milestone = _function("milestone", _id)  # Records a numbered mark that has no name.


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace").replace(b"\0", b"\\0")


def is_active() -> bool:
    """Whether this process runs under vramtrace."""
    return _active


def mark(name: str) -> None:
    """Names this moment, for `--at NAME` and `log --marks`."""
    _mark(_encode(str(name)))


def begin_region(number: int, name: str) -> None:
    _begin(number, _encode(name))


def name_cell(file: str, name: str, first_line: int, text: str) -> None:
    _cell(os.fsencode(file), _encode(name), first_line, _encode(text))


def start() -> tuple[bytes, bytes]:
    """Makes sure that recording has begun. Returns the paths of the command and of this trace."""
    if not _active:
        raise not_traced()
    paths = (_text * 3)()
    if not _start(paths):
        raise Error("vramtrace is not recording this process: it cannot write to its run's folder")
    run, stem, command = (path or b"" for path in paths)
    if not command:
        raise Error("the vramtrace command was not found beside the shim that traces this process")
    return command, os.path.join(run, stem + b".vrt")
