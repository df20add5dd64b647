"""`%%vramtrace`, which shows what a notebook's cell did with memory.

The magic's line is turned into a comment, and IPython then runs the cell as it would any other. So
its value, its errors, its line numbers and a top-level `await` are all as they were.
"""

from __future__ import annotations

import html
import re
import sys
from typing import Any

from . import _client, _shim, _start, _text
from ._errors import Error

_FIRST_LINE = re.compile(r"\s*%%vramtrace[ \t]*(#.*)?\r?(\n|\Z)")
_WIDTH, _HEIGHT = 720, 110


def _hide_magic(lines: list[str]) -> list[str]:
    return ["#\n", *lines[1:]] if lines and _FIRST_LINE.match(lines[0]) else lines


def _chart(device: str, points: list[list[int]]) -> str:
    """The bytes in use and reserved, with a step for each allocation and free."""
    top = max(1, *(max(point[1:]) for point in points))
    ends = [point[0] for point in points[1:]] + [points[-1][0] + 1]

    def area(column: int, colour: str) -> str:
        steps = "".join(
            f"V{_HEIGHT - _HEIGHT * point[column] / top:.1f}H{_WIDTH * end / ends[-1]:.1f}"
            for point, end in zip(points, ends)
        )
        return f'<path d="M0 {_HEIGHT}{steps}V{_HEIGHT}Z" fill="{colour}"/>'

    reserved = ", and reserved in grey," if any(point[2] for point in points) else ""
    label = html.escape(f"{device}: in use{reserved} after each allocation and free")
    return (
        f'<svg role="img" aria-label="{label}" viewBox="0 -18 {_WIDTH} {_HEIGHT + 36}"'
        f' style="display:block;width:100%;max-width:{_WIDTH}px;font:12px sans-serif">'
        f"{area(2, '#8884')}{area(1, '#3b82d6')}"
        f'<g fill="currentColor"><text y="-5">{_text.size(top)}</text>'
        f'<text y="{_HEIGHT + 14}">{label}</text></g></svg>'
    )


def _page(answer: dict[str, Any]) -> str:
    style = "font:13px/1.3 var(--jp-code-font-family,monospace);white-space:pre;overflow-x:auto"
    charts = "".join(_chart(it["device"], it["points"]) for it in answer["timelines"])
    # The class keeps a notebook from typesetting what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre style="{style}">'
        f"{html.escape(answer['text'])}</pre>{charts}</div>"
    )


class _CellWatcher:
    """A failure to measure is only reported: the cell runs all the same."""

    def __init__(self) -> None:
        self._open: list[int | None] = []  # A cell can run others.

    def begin(self, info: Any) -> None:
        self._open.append(None)
        if _FIRST_LINE.match(info.raw_cell):
            try:
                _start.start()
                _client.ask("begin_cell", watch=(watch := _client.new_number()))
                self._open[-1] = watch
            except Error as error:
                print(f"vramtrace: {error}", file=sys.stderr)

    def end(self, result: object) -> None:
        if not self._open or (watch := self._open.pop()) is None:
            return
        try:
            _shim.find_keepers()
            answer = _client.ask_figures("end_cell", watch=watch)
        except Error as error:
            print(f"vramtrace: {error}", file=sys.stderr)
            return
        forms = {"text/plain": answer["text"].rstrip(), "text/html": _page(answer)}
        sys.modules["IPython.display"].display(forms, raw=True)


def register(shell: Any) -> None:
    if _hide_magic in shell.input_transformers_cleanup:
        return

    def vramtrace(line: str, cell: str) -> None:
        """Shows the cell's peak, what it left behind, and what keeps that. It takes no options."""
        if line.strip():
            usage_error = sys.modules["IPython.core.error"].UsageError
            raise usage_error(f"%%vramtrace takes no options, but got: {line}")
        shell.run_cell(f"%%vramtrace\n{cell}")

    __import__("IPython.display")
    watcher = _CellWatcher()
    shell.input_transformers_cleanup.append(_hide_magic)
    shell.events.register("pre_run_cell", watcher.begin)
    shell.events.register("post_run_cell", watcher.end)
    shell.register_magic_function(vramtrace, magic_kind="cell")
