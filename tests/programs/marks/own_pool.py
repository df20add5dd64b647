"""What own_pool.c does with "tensors", from Python."""

import ctypes
import types

import vramtrace

cuda, pool = ctypes.CDLL("libcudart.so.12"), vramtrace.Pool("arena", "cuda:0")
with pool.segment():
    cuda.cudaMalloc(ctypes.byref(arena := ctypes.c_void_p()), ctypes.c_size_t(1 << 20))


class Dtype(types.SimpleNamespace):
    def __str__(self):
        return self.name


start, half, double = (
    arena.value,
    Dtype(name="torch.float16", itemsize=2),
    Dtype(name="f8", itemsize=8),
)
pool.alloc(start, 2176, shape=(64, 32), dtype="q8_0", name="layers.0.weight", category="weights")
pool.alloc(start + 8192, 8192, shape=[64, 32], dtype=half, category="KV cache")
pool.alloc(start + 16384, 512, shape=(64, 32), dtype=double, category="wieghts")
pool.alloc(start + 32768, 256)
vramtrace.mark("full")
cuda.cudaFree(arena)
pool.free(start)
