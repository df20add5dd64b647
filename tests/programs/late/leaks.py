"""A loop that leaks until its input closes. It knows nothing of vramtrace."""

import ctypes
import select
import sys

import torch

# Lets a process that is not an ancestor attach, where Yama is on.
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)

model = torch.nn.Linear(1024, 1024).cuda()
outputs = []
while not select.select([sys.stdin], [], [], 0.02)[0]:
    output = model(torch.empty(256, 1024, device="cuda")).detach()  # makes
    outputs.append(output)  # stores
    print(len(outputs), flush=True)
print("vramtrace" in sys.modules, torch.cuda.memory_allocated(), torch.cuda.memory_reserved())
