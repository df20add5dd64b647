"""Allocates from the garbage collector, while generators are made or thrown into before they start.

Both frames have the same code and instruction, but Python shows only the second. It prints each
stack as python_stacks.py does.
"""

import ctypes
import gc
import json
import sys

from frame_walk import callers

runtime = ctypes.CDLL("libcudart.so.12")
stacks = {}


def numbers():
    yield 1


def allocate(_phase, _counts):
    size = len(stacks) + 1
    stacks[size] = callers()
    assert runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), size) == 0


calls = [call for _ in range(100) for call in [(numbers, ()), (numbers().throw, (KeyError,))]]
kept = []
gc.callbacks.append(allocate)
for turn, (function, arguments) in enumerate(calls):
    gc.set_threshold(1 + turn % 7)
    try:
        kept.append(function(*arguments))
    except KeyError as error:
        kept.append(error)
gc.callbacks.clear()
json.dump(stacks, sys.stdout)
