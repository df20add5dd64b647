"""Allocates from awkward Python stacks, and prints each as Python itself sees it.

ctypes gives up the GIL for the call. Each allocation has a size of its own, which names it.
"""

import asyncio
import ctypes
import itertools
import json
import sys
import threading

from frame_walk import callers

driver = ctypes.CDLL("libcuda.so.1")
sizes = itertools.count(1)
stacks = {}


def allocate():
    size = next(sizes)
    stacks[size] = callers()
    context, address = ctypes.c_void_p(), ctypes.c_uint64()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0


class Layer:
    def __init__(self):
        allocate()

    @property
    def weight(self):
        return allocate()

    def __del__(self):
        allocate()


def generator():
    for _ in range(2):
        yield allocate()
    yield from (allocate() for _ in range(2))


async def coroutine():
    allocate()
    await asyncio.sleep(0)
    allocate()


def recurse(depth):
    return recurse(depth - 1) if depth else allocate()


def größe_测试():
    allocate()


def work():
    # Enough rounds for the interpreter to specialise these calls.
    for turn in range(60):
        assert Layer().weight is None
        list(generator())
        recurse(turn)
        sorted([1], key=lambda _: allocate())
        [allocate() for _ in range(2)]
        größe_测试()


def main():
    driver.cuInit(0)
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    asyncio.run(coroutine())
    recurse(600)
    # Each code object takes the address of the one before.
    for turn in range(500):
        exec(compile("\n" * (turn % 7) + "allocate()", f"/généré/😀{turn}.py", "exec"))
    json.dump(stacks, sys.stdout)


main()
