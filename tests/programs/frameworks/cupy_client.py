"""cupy_client.py CASE"""

import contextlib
import sys
import threading

import cupy
from points import point

pool = cupy.get_default_memory_pool()
history = []


def counters():
    figures = {}
    for index in 0, 1:
        with cupy.cuda.Device(index):
            figures[f"cuda:{index}"] = {"used": pool.used_bytes(), "total": pool.total_bytes()}
    return figures


def on_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def exact():
    matrix = cupy.empty((1000, 300), cupy.float32)  # matrix
    history.append(cupy.zeros(77, cupy.int8))  # bytes
    point("made", counters())
    doubled = matrix + matrix  # kernel
    _view = doubled[:10]
    raw = cupy.cuda.alloc(5000)  # raw
    point("computed", counters())
    on_thread(lambda: history.append(cupy.empty((3, 4, 5), cupy.complex64)))  # thread
    with cupy.cuda.Device(1):
        history.append(cupy.empty(1 << 20, cupy.float16))  # other device
    point("threads", counters())
    del matrix, raw
    on_thread(history.clear)
    point("freed", counters())
    pool.free_all_blocks()
    point("released", counters())


def own_hook():
    """The program's hooks work as they do untraced, and see nothing of ours."""
    calls = []

    class Hook(cupy.cuda.MemoryHook):
        def malloc_postprocess(self, mem_size, **_):
            calls.append(mem_size)

        def alloc_preprocess(self, mem_size, **_):
            if mem_size == 4096:
                raise KeyError

    assert not cupy.cuda.memory_hook.get_memory_hooks()
    with Hook():
        history.append(cupy.empty(1024, cupy.uint8))
        with contextlib.suppress(KeyError):
            cupy.empty(4096, cupy.uint8)
        assert list(cupy.cuda.memory_hook.get_memory_hooks()) == ["MemoryHook"]
    history.append(cupy.empty(2048, cupy.uint8))
    assert calls == [1024, 4096]
    point("hooked", counters())


def leak():
    for _ in range(30):
        state = cupy.empty((512, 512), cupy.float32)
        history.append(state.copy())  # leak


def runs_out():
    history.append(cupy.empty(10 << 30, cupy.uint8))
    history.append(cupy.empty((8, 1 << 30), cupy.uint8))  # runs out


def over_limit():
    pool.set_limit(size=1 << 30)
    runs_out()


def beside_torch():
    """A pool of CuPy's that takes its segments from PyTorch's cache."""
    import torch

    def take(size):
        tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
        memory = cupy.cuda.UnownedMemory(tensor.data_ptr(), size, tensor, 0)
        return cupy.cuda.MemoryPointer(memory, 0)

    own = cupy.empty(3 << 20, cupy.uint8)
    history.extend(
        [own, torch.from_dlpack(own), torch.empty(5 << 20, dtype=torch.uint8, device="cuda")]
    )
    shared = cupy.cuda.MemoryPool(take)
    with cupy.cuda.using_allocator(shared.malloc):
        history.append(cupy.empty(7 << 20, cupy.uint8))
    point("both", {})


def starts_late():
    import vramtrace

    vramtrace.start()
    history.append(cupy.empty((64, 64), cupy.float32))


globals()[sys.argv[1]]()
