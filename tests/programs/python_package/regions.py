"""Checks regions against PyTorch's counters, whose peaks a region must not reset."""

import asyncio

import torch
import vramtrace

MIB = 1 << 20


def take(mebibytes, device="cuda"):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device=device)


def figures(region):
    return [figure / MIB for figure in (region.start, region.end, region.peak, region.change)]


with vramtrace.region("host") as host:
    ballast = torch.ones(16 * MIB)
assert (host.device, host.change, host.driver.start) == ("cpu", 64 * MIB, None)
assert host.process.change > 60 * MIB
assert host.system.end > host.process.end / 2

take(512)
kept = take(20)
with vramtrace.region("outer") as outer:
    take(100)
    with vramtrace.region("inner") as inner:
        more = take(40)
        take(20)
    del kept
assert figures(inner) == [20, 60, 80, 40]
assert figures(outer) == [20, 40, 120, 20]
assert outer.end == outer.tensors.end == torch.cuda.memory_allocated()
assert outer.driver.end == torch.cuda.memory_reserved()
assert torch.cuda.max_memory_allocated() == 512 * MIB
print(outer)

del more
with vramtrace.region("emptied", empty_cache=True) as emptied:
    take(30)
assert emptied.driver == vramtrace.Span(0, 0, 30 * MIB)

with vramtrace.region("chosen", device="cpu") as chosen:
    take(50), take(3, "cpu")
assert (chosen.device, chosen.peak - chosen.start) == ("cpu", 3 * MIB)

recursive = vramtrace.region()


@recursive
def descend(depth):
    return [take(20), depth and descend(depth - 1)]


descend(2)
assert figures(recursive) == [0, 60, 60, 60]


@vramtrace.region
def batches():
    yield take(22)


@vramtrace.region("task")
async def task():
    await asyncio.sleep(0)
    take(24)


list(batches())
asyncio.run(task())

try:
    with vramtrace.region("failing") as failing:
        take(26)
        raise KeyError
except KeyError:
    assert failing.peak == 26 * MIB

with torch.cuda.nvtx.range("nvtx"):
    take(28)
last = take(32)
vramtrace.mark("last")
print(vramtrace.memory_summary())
