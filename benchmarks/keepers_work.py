"""keepers_work.py OBJECTS: has that many objects and a model, and is walked briefly, then in full.

It prints how far the walks raised its resident memory.
"""

import ctypes
import resource
import sys

import torch

SHORT_WALKS = 5

data: list[list[int]] = [[] for _ in range(int(sys.argv[1]))]
model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(64, 4, batch_first=True), 6)
kept = [torch.empty(1024) for _ in range(100)]
resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for _ in range(SHORT_WALKS):
    ctypes.PyDLL(None).vramtrace_python_find_keepers()

# The first out-of-memory gets a long walk, which these blocks keep from stopping early.
hidden = [torch.utils.dlpack.to_dlpack(torch.empty(1024)) for _ in range(100)]
try:
    torch.empty(1 << 48)
except RuntimeError:
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - resident) << 10)
