"""without_torch.py CASE [LIBRARY]: what the shim reads of an interpreter, for any Python."""

import ctypes
import gc
import sys

runtime = ctypes.CDLL("libcudart.so.12")

# As much of torch.nn.Module as the shim looks at.
MODULE = """
class Module:
    def _wrapped_call_impl(self, *args, **kwargs):
        return self._call_impl(*args, **kwargs)

    def _call_impl(self, *args, **kwargs):
        get_tracing_state()
        return Buffer()
"""


class Buffer:
    def __init__(self):
        self.address = ctypes.c_void_p()
        runtime.cudaMalloc(ctypes.byref(self.address), 1 << 20)

    def __del__(self):
        runtime.cudaFree(self.address)


def piles(in_cycle):
    gc.disable()
    pile = []
    for step in range(1, 61):
        Buffer()
        pile.append(Buffer())
        if step % 20 == 0:
            pile.append(pile if in_cycle else None)
            pile = []
            gc.collect()


def calls(are_layers):
    names = {"get_tracing_state": ctypes.CDLL(sys.argv[2]).IsTracing, "Buffer": Buffer}
    exec(compile(MODULE, "/site-packages/torch/nn/modules/module.py", "exec"), names)
    modules = [names["Module"]() for _ in range(20)]
    Buffer()
    return [modules[i if are_layers else 0]._wrapped_call_impl() for i in range(20)]


case = sys.argv[1]
kept = piles(case == "cycle") if case in ("cycle", "list") else calls(case == "layers")
