"""ddp.py HEAVY: data-parallel training on gloo. The rank HEAVY keeps its outputs.

The simulated GPU computes nothing, so the model is on the CPU, and only the outputs go to the GPU.
"""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 1024))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for _ in range(4):
    outputs = model(torch.randn(256, 256))
    shown = outputs.detach().cuda()
    if dist.get_rank() == int(sys.argv[1]):
        kept.append(shown.clone())  # The guilty line.
    del shown
    outputs.sum().backward()
    optimizer.step()
dist.destroy_process_group()
