"""`MemTracker`, which writes a log entry each time the program calls `track()`."""

from __future__ import annotations

import datetime
import sys
import weakref
from typing import TextIO

from . import _cells, _client, _shim, _start, _torch
from ._errors import not_traced

_MIB = 1 << 20


class MemTracker:
    """Stands in for the class of that name in gpu_mem_track.py. It starts tracing if need be.

    `path` goes in front of the log's name, so a folder needs its slash. With `detail=False` the
    log has the totals alone. `verbose` is accepted and has no effect, since there are none of
    the harmless errors that it would print.
    """

    def __init__(
        self, detail: bool = True, path: str = "", verbose: bool = False, device: object = 0
    ) -> None:
        _start.start_if_possible()
        self.print_detail = detail
        self.gpu_profile_fn = f"{path}{datetime.datetime.now():%d-%b-%y-%H:%M:%S}-gpu_mem_track.txt"
        self.verbose = verbose
        self.device = device
        self.begin = True
        self._number = _client.new_number()
        weakref.finalize(self, _client.forgotten.append, self._number)

    def _device(self) -> int | str | None:
        return _torch.device_name("cuda" if self.device is None else self.device)

    def track(self) -> None:
        """Appends what came and went since the last call, and the totals, to the log."""
        caller = sys._getframe(1)
        if not _shim.is_active():
            raise not_traced()
        # The analyzer gives each row only once, so the log is opened first: a bad path loses none.
        with open(self.gpu_profile_fn, "ab") as log:
            answer = _client.ask_figures(
                "track",
                device=self._device(),
                header=self.begin,
                detail=bool(self.print_detail),
                tracker=self._number,
                function=caller.f_code.co_name,
                file=caller.f_code.co_filename.encode(errors="replace").decode(),
                line=caller.f_lineno or 0,
                cell=_cells.name_of(caller.f_code.co_filename),
            )
            log.write(answer["text"].encode())
        self.begin = False

    def get_tensor_usage(self) -> float:
        """The tensors' own bytes, in MiB."""
        return float(_client.ask_figures("usage", device=self._device())["tensors"] / _MIB)

    def get_allocate_usage(self) -> float:
        """What is in use, in MiB: `torch.cuda.memory_allocated()` plus direct allocations."""
        return float(_client.ask_figures("usage", device=self._device())["in_use"] / _MIB)

    def clear_cache(self) -> None:
        """Collects garbage, and empties PyTorch's cache."""
        _torch.empty_cache()

    def print_all_gpu_tensor(self, file: TextIO | None = None) -> None:
        """Prints the size, dtype and MiB of each live tensor, a line each."""
        for tensor in _client.ask_figures("tensors", device=self._device())["tensors"]:
            shape = [tensor["bytes"]] if tensor["shape"] is None else tensor["shape"]
            dtype = "bytes" if tensor["dtype"] is None else f"torch.{tensor['dtype']}"
            for _ in range(tensor["count"]):
                print(f"torch.Size({shape})", dtype, tensor["bytes"] / _MIB, file=file)
