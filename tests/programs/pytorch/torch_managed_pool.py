"""Tensors in a MemPool whose segments are managed memory, as torch.cuda._use_uvm has them."""

import ctypes
import sys

import torch

cuda = ctypes.CDLL(None)


def allocate(size, _device, _stream):
    address = ctypes.c_void_p()
    assert cuda.cudaMallocManaged(ctypes.byref(address), ctypes.c_size_t(size), 1) == 0
    return address.value


def free(address, _size, _device, _stream):
    cuda.cudaFree(ctypes.c_void_p(address))


plain = torch.empty(20 << 20, dtype=torch.uint8, device="cuda")
pool = torch.cuda.MemPool.from_py_allocator(allocate, free)
with torch.cuda.use_mem_pool(pool):
    managed = torch.empty(64 << 20, dtype=torch.uint8, device="cuda")
print(torch.cuda.max_memory_allocated(), flush=True)
sys.stdin.read()
