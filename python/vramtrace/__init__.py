"""Marks, regions and exact memory figures, for a process that vramtrace traces.

Run the program under `vramtrace`, or call `start()`. Until then marks and regions do nothing, and
asking for a figure raises NotTracedError.
"""

from . import _cells, _magic, _start
from ._client import memory_summary, summary
from ._describe import Description, Descriptions, describe
from ._errors import Error, InexactWarning, NotTracedError
from ._pool import Pool
from ._region import Region, Span, region
from ._shim import is_active, mark
from ._start import start
from ._tracker import MemTracker

__all__ = [
    "Description",
    "Descriptions",
    "Error",
    "InexactWarning",
    "MemTracker",
    "NotTracedError",
    "Pool",
    "Region",
    "Span",
    "describe",
    "is_active",
    "mark",
    "memory_summary",
    "region",
    "start",
    "summary",
]


def load_ipython_extension(shell: object) -> None:
    """Called by `%load_ext vramtrace`. It starts tracing, and adds `%%vramtrace`."""
    _start.start_if_possible()
    _cells.follow(shell)
    _magic.register(shell)


_cells.follow_running_shell()
