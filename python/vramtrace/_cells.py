"""Tells the trace which of IPython's cells each file name stands for."""

from __future__ import annotations

import linecache
import os
import sys
from typing import Any

from . import _shim

# Twice this, at four bytes a character, fits one record of the shim's.
_CHARACTERS_PER_PART = 900

_names: dict[str, str] = {}


class _Follower:
    """An AST transformer, since the shell calls those between naming a cell and running it."""

    def __init__(self, compiler: Any) -> None:
        self._compiler = compiler
        self._told: dict[str, object] = {}
        os.register_at_fork(after_in_child=self._told.clear)

    def visit(self, tree: object) -> object:
        for file, number in list(getattr(self._compiler, "_filename_map", {}).items()):
            if self._told.get(file) != number:
                self._told[file] = number
                _tell(file, f"Cell In[{number}]")
        return tree


def _tell(file: str, name: str) -> None:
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
    if _shim.is_active() and not any(isinstance(it, _Follower) for it in shell.ast_transformers):
        follower = _Follower(shell.compile)
        shell.ast_transformers.append(follower)
        follower.visit(None)


def follow_running_shell() -> None:
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)
    if (shell := get_shell()) is not None:
        follow(shell)


def name_of(file: str) -> str:
    """Empty unless that file is a cell."""
    return _names.get(file, "")
