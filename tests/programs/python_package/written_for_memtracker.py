import sys

import torch
from vramtrace import MemTracker

tracker = MemTracker(detail=sys.argv[1] == "detail", path="logs/")


def check():
    assert tracker.get_allocate_usage() * 2**20 == torch.cuda.memory_allocated()


tracker.track()  # start
weights = [torch.empty(1024, 1024, device="cuda") for _ in range(2)]
tiny = torch.empty(10, device="cuda")
tracker.track()  # built
view = weights[0][:512]
short = torch.empty(1 << 20, dtype=torch.int16, device="cuda")
wave = torch.empty(1 << 17, dtype=torch.complex64, device="cuda")
torch.empty(1 << 24, device="cuda")
tracker.track()  # odd types
check()
assert tracker.get_tensor_usage() * 2**20 == (11 << 20) + 40
tracker.print_all_gpu_tensor()
del view, short, wave, tiny
weights[0].requires_grad_().grad = None
(weights[0] * 2).sum().backward()
tracker.track()  # gradient
check()
cycle = [torch.empty(1 << 24, device="cuda")]
cycle.append(cycle)
del cycle
tracker.clear_cache()
assert torch.cuda.memory_reserved() < 1 << 26
