"""faults.py CASE[-mended]...: runs each in a process of its own, and prints its pid and status.

A mended case follows the advice that vramtrace gives for it.
"""

import contextlib
import ctypes
import gc
import json
import os
import random
import sys
import threading
import traceback

import torch
import torch._dynamo  # An optimizer imports this when it is first made, which takes seconds.
from torch import nn

MIB = 1 << 20
KEPT = []


def take(mebibytes):
    return torch.empty(int(mebibytes * MIB), dtype=torch.uint8, device="cuda")


def layers(count, width):
    return [nn.Linear(width, width, bias=False, device="cuda") for _ in range(count)]


def stranded_requests(mended):
    dice, encoder, running, sizes = random.Random(1), layers(1, 512)[0], {}, []
    stranded = []
    for request in range(500):
        with torch.no_grad():
            running[request] = encoder(torch.empty(dice.randint(64, 500), 512, device="cuda"))
        if len(running) > 6:
            state = running.pop(dice.choice(list(running)))
            if dice.random() < 0.04 and not mended:
                stranded.append(state)
                sizes.append(state.nbytes)
    running.clear()
    state = None
    return {"blocks": len(sizes), "bytes": sum(sizes)}


def validation_results(mended):
    model, results = nn.Sequential(*layers(3, 256)), []
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(5):
        for _ in range(40):
            model(torch.empty(64, 256, device="cuda")).sum().backward()
            optimizer.step()
        with torch.no_grad():
            for _ in range(3):
                results.append(model(torch.empty(1024, 256, device="cuda")).sigmoid())  # Results.
        if mended:
            results.clear()


def second_loop(mended):
    model, outputs = nn.Sequential(*layers(2, 256), nn.Linear(256, 128, device="cuda")), []
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(50):
        for _ in range(3):
            model(torch.empty(64, 256, device="cuda")).sum().backward()
        optimizer.step()
    batch = torch.empty(2048, 256, device="cuda")
    with torch.no_grad():
        for _ in range(20):
            outputs.append(len(model(batch)) if mended else model(batch))
    return [weight.detach().cpu().half() for weight in model.parameters()] and None


def one_pass(mended):
    hidden, norm = torch.empty(2048, 256, device="cuda"), nn.ReLU()
    for layer in layers(32, 256):
        hidden = norm(layer(hidden)).tanh()
    if mended:
        hidden.sum().backward()


def models_of_folds(mended):
    models = []
    for _ in range(4):
        model = nn.Sequential(*layers(4, 512))  # The folds' weights.
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(20):
            model(torch.empty(8, 512, device="cuda")).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        models.append(None if mended else model)


def cycle(mended):
    gc.set_threshold(100)
    for _ in range(300):
        node = {"tensor": take(1)}
        node["parent"] = None if mended is True else node
        if mended == "collected":
            gc.collect()


def new_streams(mended):
    kept, stream = take(16), torch.cuda.Stream()
    for _ in range(20):
        kept + 1
        with torch.cuda.stream(stream if mended else torch.cuda.Stream()):
            kept * 2  # The streams' buffer.
    return {"reserved": torch.cuda.max_memory_reserved()}


def longer_requests(mended):
    for step in range(1, 31):
        request = take(20 + 3 * step)
        request + 1
        del request


def pinned_weights(mended):
    sizes = [10 * 5 * MIB] if mended else [5 * MIB] * 10
    return [torch.empty(size, dtype=torch.uint8, pin_memory=True) for size in sizes] and None


# The cases from here to all_at_once are for a device of 256 MiB.
def large_batch(_):
    pairs = [(nn.Linear(512, 2048), nn.GELU(), nn.Linear(2048, 512)) for _ in range(4)]
    model = nn.Sequential(*(layer for pair in pairs for layer in pair)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        model(torch.empty(1900, 512, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return {"peak": torch.cuda.max_memory_allocated()}


def split_segment(_):
    model, state = layers(1, 64)[0], []
    for _ in range(3):
        model(torch.empty(8, 64, device="cuda")).sum().backward()
        take(150)
        state = state or [torch.empty(12 * MIB, dtype=torch.int16, device="cuda")]  # The pin.


def graph_pool(mended):
    graph, kept = torch.cuda.CUDAGraph(), take(1)
    with torch.cuda.graph(graph):
        take(150)
        result = kept + 1
    if mended:
        del graph, result
    take(140)


def other_stream(mended):
    with torch.cuda.stream(torch.cuda.current_stream() if mended else torch.cuda.Stream()):
        take(200)
        kept = take(12)
    return len(take(100)) + len(kept)


def retry(mended):
    model = layers(8, 256)

    def step(rows):
        hidden = torch.empty(rows, 256, device="cuda")
        for layer in model:
            hidden = layer(hidden).tanh()
        hidden.sum().backward()

    try:
        step(32768)
    except torch.OutOfMemoryError:
        if not mended:
            step(12288)
    step(12288)


def halving(mended):
    for mebibytes in (800, 400, 200):
        with contextlib.suppress(torch.OutOfMemoryError):
            take(mebibytes)
    if not mended:
        raise ValueError("something else")


def all_at_once(mended):
    model = nn.Sequential(*layers(13, 1024))
    options = {"fused": True} if mended == "fused" else {"foreach": False if mended else None}
    optimizer = torch.optim.Adam(model.parameters(), **options)
    for _ in range(2):
        model(torch.empty(8, 1024, device="cuda")).sum().backward()
        optimizer.step()


def thread_on_first_gpu(mended):
    def prefetch():
        if mended:
            torch.cuda.set_device(1)
        torch.cuda.synchronize()  # The context.

    torch.cuda.set_device(1)
    kept = take(1)
    thread = threading.Thread(target=prefetch)
    thread.start()
    thread.join()
    return {"thread": thread.native_id, "bytes": len(kept)}


def sleeping_pool(_):
    driver, handles = ctypes.CDLL("libcuda.so.1"), {}
    word = ctypes.c_size_t

    def back(address, size):
        handle, on_first_gpu = word(), (ctypes.c_int * 8)(1, 0, 1, 0)
        assert driver.cuMemCreate(ctypes.byref(handle), word(size), on_first_gpu, word(0)) == 0
        assert driver.cuMemMap(word(address), word(size), word(0), handle, word(0)) == 0
        handles[address, size] = handle

    @ctypes.CFUNCTYPE(word, word, ctypes.c_int, word)
    def allocate(size, *_):
        address = word()
        driver.cuMemAddressReserve(ctypes.byref(address), word(size), word(0), word(0), word(0))
        back(address.value, size)
        return address.value

    pointer = ctypes.cast(allocate, ctypes.c_void_p).value
    take(0.5)
    pool = torch.cuda.MemPool(allocator := torch._C._cuda_customAllocator(pointer, 0))
    with torch.cuda.use_mem_pool(pool):
        weights = take(512)
    for (address, size), handle in handles.items():
        assert driver.cuMemUnmap(word(address), word(size)) == driver.cuMemRelease(handle) == 0
    take(600)
    torch.cuda.empty_cache()
    for address, size in list(handles):
        back(address, size)
    KEPT.extend([weights, pool, allocator, allocate])


def run(name):
    case, *mend = name.split("-")
    try:
        result, status = globals()[case](mend == ["mended"] or "".join(mend)), 0
    except Exception:
        traceback.print_exc()
        result, status = None, 1
    print(json.dumps({"name": name, "pid": os.getpid(), "status": status, "result": result}))
    sys.stdout.flush()
    os._exit(status)


gc.freeze()  # Or each child's collections would copy the whole heap.
for name in sys.argv[1:]:
    if not os.fork():
        run(name)
    os.wait()
