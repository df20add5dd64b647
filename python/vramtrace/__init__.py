"""Marks, regions and exact memory figures, for a process that runs under vramtrace.

In any other process, marks and regions do nothing, and asking for a figure raises NotTracedError.
"""

from . import _cells
from ._client import memory_summary
from ._describe import Description, Descriptions, describe
from ._errors import Error, InexactWarning, NotTracedError
from ._region import Region, Span, region
from ._shim import is_active, mark
from ._tracker import MemTracker

__all__ = [
    "Description",
    "Descriptions",
    "Error",
    "InexactWarning",
    "MemTracker",
    "NotTracedError",
    "Region",
    "Span",
    "describe",
    "is_active",
    "mark",
    "memory_summary",
    "region",
]


def load_ipython_extension(shell: object) -> None:
    """Called by `%load_ext vramtrace`. From then on, views name a notebook's lines by cell."""
    _cells.follow(shell)


_cells.follow_running_shell()
