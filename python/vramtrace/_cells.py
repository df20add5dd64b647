"""Records the name and text of each IPython cell in the trace.

IPython runs a cell under a made-up file name, so the collector cannot read its source from disk.
"""

from __future__ import annotations

import linecache
import os
import sys
from typing import Any

from . import _shim

# A cell's text is recorded in parts, each of which must fit one record in a ring. A part has up to
# twice this many characters, of up to four bytes each.
_CHARACTERS_PER_PART = 900

_names: dict[str, str] = {}  # Each cell's name, by its file name.


class _CellRecorder:
    """Records each new cell.

    It poses as an AST transformer, because IPython calls those after it has given a cell its file
    name, and before it runs the cell.
    """

    def __init__(self, compiler: Any) -> None:
        self._compiler = compiler
        self._recorded: dict[str, object] = {}
        # A forked child has a trace of its own, which needs the cells again.
        os.register_at_fork(after_in_child=self._recorded.clear)

    def visit(self, tree: object) -> object:
        for file, number in list(getattr(self._compiler, "_filename_map", {}).items()):
            if self._recorded.get(file) != number:
                self._recorded[file] = number
                _record_cell(file, f"Cell In[{number}]")
        return tree


def _record_cell(file: str, name: str) -> None:
    _names[file] = name
    first, part, length = 1, [], 0
    for line in linecache.getlines(file):
        part.append(line.strip()[:_CHARACTERS_PER_PART])
        length += len(part[-1]) + 1
        if length > _CHARACTERS_PER_PART:
            _shim.name_cell(file, name, first, "\n".join(part))
            first, part, length = first + len(part), [], 0
    _shim.name_cell(file, name, first, "\n".join(part))


def follow(shell: Any) -> None:
    if _shim.is_active() and not any(
        isinstance(it, _CellRecorder) for it in shell.ast_transformers
    ):
        recorder = _CellRecorder(shell.compile)
        shell.ast_transformers.append(recorder)
        recorder.visit(None)


def follow_running_shell() -> None:
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)
    if (shell := get_shell()) is not None:
        follow(shell)


def name_of(file: str) -> str:
    """The name of the cell that runs under this file name, or "" if there is none."""
    return _names.get(file, "")
