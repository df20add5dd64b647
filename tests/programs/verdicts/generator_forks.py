"""generator_forks.py SOURCE...: runs each in a process of its own, for one import of PyTorch.

What a program prints goes to a file beside its source, after the program's pid.
"""

import gc
import os
import runpy
import sys
import threading
import traceback
from pathlib import Path

import torch
import torch._dynamo  # An optimizer imports this when it is first made, which takes seconds.
import vramtrace  # noqa: F401


def fail(*_):
    traceback.print_exc()
    os._exit(1)


def run(source):
    with source.with_suffix(".out").open("w") as sys.stdout:
        print(os.getpid(), flush=True)
        runpy.run_path(str(source), run_name="__main__")
    gc.collect()  # Frees the program's globals, as Python's exit would.


threading.excepthook = fail
torch.set_num_threads(1)
# This does an optimizer's remaining imports, and leaves CUDA alone.
torch.optim.SGD([torch.nn.Parameter(torch.empty(0, device="meta"))]).zero_grad()
gc.freeze()  # Or each child's collections would copy the whole heap.
for source in map(Path, sys.argv[1:]):
    if not os.fork():
        try:
            run(source)
        except BaseException:
            fail()
        os._exit(0)
    if os.wait()[1]:
        sys.exit(f"{source} failed")
