"""Starts tracing after some training, and prints both sides' figures after each statement."""

import json
import os

import numpy
import torch
import vramtrace
from training import Training, figures

training = Training()
training.step()
large = [torch.empty(size << 20, dtype=torch.uint8, device="cuda") for size in (90, 30, 50, 70)]
del large[1]
first_row = torch.empty(512, 512, dtype=torch.float16, device="cuda")[0]
with torch.cuda.stream(torch.cuda.Stream()):
    on_a_stream = torch.empty(3, 5, dtype=torch.int64, device="cuda")
loss = training.loss()
on_host = torch.empty(1000, 1000)
numpys = torch.from_numpy(numpy.empty(1 << 20))
pinned = torch.empty(1 << 20, pin_memory=True)
torch.cuda.empty_cache()

environment = os.popen("env").read()
run = vramtrace.start()
assert vramtrace.start("elsewhere") == run
vramtrace.mark("started")
pairs = {"start": figures()}
for statement in """
del large[0]
torch.cuda.empty_cache()
loss.backward()
training.step(4096)
new = torch.empty(300 << 20, dtype=torch.uint8, device="cuda")
del large[:], first_row, on_a_stream, on_host, numpys, pinned
torch.cuda.empty_cache()
pinned = torch.empty(1 << 18, pin_memory=True)
del training, loss, new
torch.cuda.empty_cache()
""".strip().splitlines():
    exec(statement)
    pairs[f"{len(pairs)}: {statement}"] = figures()
assert os.popen("env").read() == environment
print(json.dumps({"run": str(run), "pairs": pairs}))
