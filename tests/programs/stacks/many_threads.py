"""Runs one function on many threads at once, and prints each stack as Python sees it."""

import ctypes
import json
import threading

from frame_walk import callers

THREADS, TURNS = 40, 50
runtime = ctypes.CDLL("libcudart.so.12")
barrier = threading.Barrier(THREADS)
stacks = {}


def allocate(size):
    stacks[size] = callers()
    assert runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), size) == 0


def work(number):
    for turn in range(0, TURNS, 2):
        allocate(number * TURNS + turn + 1)
        allocate(number * TURNS + turn + 2)
    barrier.wait()


threads = [threading.Thread(target=work, args=[number]) for number in range(THREADS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(json.dumps(stacks))
