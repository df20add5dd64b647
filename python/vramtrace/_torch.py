"""Uses PyTorch if the program has imported it. This never imports it, or initializes a GPU."""

from __future__ import annotations

import gc
import sys
from typing import Any


def loaded() -> Any:
    return sys.modules.get("torch")


def _mps() -> Any:
    torch = loaded()
    return torch.mps if hasattr(torch, "mps") and torch.backends.mps.is_available() else None


def mps_tensor_bytes() -> int | None:
    mps = _mps()
    return None if mps is None else int(mps.current_allocated_memory())


def empty_cache() -> None:
    gc.collect()
    if hasattr(loaded(), "cuda"):
        loaded().cuda.empty_cache()
    if (mps := _mps()) is not None:
        mps.empty_cache()


def device_name(device: object) -> int | str | None:
    """Turns a PyTorch device into what the analyzer takes.

    A GPU becomes its index alone, without a vendor, since PyTorch calls AMD's GPUs "cuda" too.
    """
    if device is None or isinstance(device, int):
        return device
    kind, _, index = str(device).partition(":")
    if kind in ("cuda", "mps") and index.isdecimal():
        return int(index)
    if kind in ("cuda", "mps") and not index:
        cuda = getattr(loaded(), "cuda", None)
        return int(cuda.current_device()) if cuda is not None and cuda.is_initialized() else 0
    return str(device)
