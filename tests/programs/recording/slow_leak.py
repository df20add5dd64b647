"""slow_leak.py REQUESTS: serves random shapes, and keeps a block now and then."""

import random
import sys

import torch
import vramtrace


def layer(batch: int, length: int) -> torch.Tensor:
    scores = torch.empty(batch, length, length, device="cuda")
    return torch.empty(*scores.shape[:2], 64, device="cuda")


def serve(requests: int) -> None:
    sessions = []
    for request in range(requests):
        batch, length = random.randint(1, 16), random.randint(1, 256)
        for _ in range(6):
            layer(batch, length)
        if request % 500 == 0:
            state = torch.empty(512, 512, device="cuda")  # Made.
            sessions.append(state)  # Stored.


random.seed(1)
serve(int(sys.argv[1]))
with vramtrace.region("last") as last:
    layer(2, 1024)
print(last.peak)
