"""framework_work.py FRAMEWORK [FOLDER]: for each line of input, times allocations with their frees.

FOLDER is llama.cpp's, for ggml.
"""

import ctypes
import importlib
import os
import sys
import time
from collections.abc import Callable

BLOCKS = 2000


def repeated(allocate: Callable[[], object]) -> Callable[[], None]:
    def work() -> None:
        for _ in range(BLOCKS):
            allocate()

    return work


def cupy() -> Callable[[], None]:
    module = importlib.import_module("cupy")
    return repeated(lambda: module.empty((64, 64), module.float32))


def jax() -> Callable[[], None]:
    module = importlib.import_module("jax")
    function, values = module.jit(lambda it: it + 1), module.numpy.ones((64, 64))
    return repeated(lambda: function(values))


def tensorflow() -> Callable[[], None]:
    module = importlib.import_module("tensorflow")
    values = module.ones((64, 64))
    return repeated(lambda: module.raw_ops.Neg(x=values))


class GgmlSettings(ctypes.Structure):
    _fields_ = [
        ("bytes", ctypes.c_size_t),
        ("memory", ctypes.c_void_p),
        ("allocates_nothing", ctypes.c_bool),
    ]


def ggml() -> Callable[[], None]:
    """Makes named tensors, puts them in a buffer, and frees that."""
    library = ctypes.CDLL(f"{sys.argv[2]}/lib/libggml-base.so")

    def call(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(library, f"ggml_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def work() -> None:
        context = call("init", GgmlSettings(BLOCKS << 10, None, True))
        for layer in range(BLOCKS):
            tensor = call("new_tensor_2d", context, 0, ctypes.c_int64(8), ctypes.c_int64(8))
            call("set_name", tensor, b"blk.%d.attn_q.weight" % layer)
        kind = call("backend_cpu_buffer_type")
        call("backend_buffer_free", call("backend_alloc_ctx_tensors_from_buft", context, kind))
        call("free", context)

    return work


def main() -> None:
    work = {it.__name__: it for it in (cupy, jax, tensorflow, ggml)}[sys.argv[1]]()
    for _ in sys.stdin:
        # Other threads free the blocks of JAX and TensorFlow.
        began = time.process_time_ns()
        work()
        print("figure", (time.process_time_ns() - began) / BLOCKS, os.getpid(), flush=True)


if __name__ == "__main__":
    main()
