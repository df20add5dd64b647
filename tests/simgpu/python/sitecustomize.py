"""Makes JAX and CuPy use the simulated GPU. Python imports this at its start."""

import ctypes
import importlib.abc
import importlib.machinery
import mmap
import subprocess
import sys


def find_a_gpu(hardware_utils):
    """JAX looks for /dev/nvidia0."""
    hardware_utils.has_visible_nvidia_gpu = lambda: True


def replace_runtime(path):
    """CuPy embeds NVIDIA's runtime, which needs a real driver. Each function jumps to ours."""
    simulated, libc = ctypes.CDLL("libcudart.so.13"), ctypes.CDLL(None)
    listing = subprocess.run(["nm", "--defined-only", path], capture_output=True, text=True).stdout
    symbols = {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}
    [entry] = [name for name in symbols if name.startswith("PyInit_")]
    start = address_of(getattr(ctypes.CDLL(path), entry)) - symbols[entry]
    for name, offset in symbols.items():
        if name.startswith("cuda") and hasattr(simulated, name):
            jump = b"\xff\x25\0\0\0\0" + address_of(getattr(simulated, name)).to_bytes(8, "little")
            page = ctypes.c_void_p((start + offset) & -mmap.PAGESIZE)
            libc.mprotect(
                page, 2 * mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            )
            ctypes.memmove(start + offset, jump, len(jump))


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


class Patcher(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name not in ("jax._src.hardware_utils", "cupy_backends.cuda.api.runtime"):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if name.startswith("cupy"):
            replace_runtime(spec.origin)
        else:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), find_a_gpu(module))
        return spec


sys.meta_path.insert(0, Patcher())
