"""crowding.py CASE: runs out of a device of 256 MiB, or nearly, in one way."""

import contextlib
import sys

import torch

MIB = 1 << 20
case = sys.argv[1]


def take(mebibytes):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")


def attempt(mebibytes):
    with contextlib.suppress(torch.OutOfMemoryError):
        torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")  # The request.


first = take(1)
if case == "fragments":
    kept = [take(5) for _ in range(48)][::2]
    attempt(16)
elif case == "retry":
    take(150)
    attempt(200)
elif case == "huge":
    attempt(1000)
elif case == "limit":
    torch.cuda.set_per_process_memory_fraction(0.25)
    attempt(100)
elif case == "hoard":
    hoard = [torch.empty(5 * MIB, device="cuda") for _ in range(12)]  # The hoard.
    attempt(16)
