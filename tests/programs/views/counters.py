"""counters.py CASE: trains, churns or runs out of memory, and prints PyTorch's own counters."""

import contextlib
import json
import random
import sys

import torch
from torch import nn


def train():
    layer = nn.TransformerEncoderLayer(256, nhead=4, batch_first=True)
    model = nn.Sequential(layer, nn.Linear(256, 4000)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for length in (64, 128, 32, 96):
        model(torch.randn(8, length, 256, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model, optimizer


def churn(most_kept):
    dice = random.Random(1)
    kept = []
    for step in range(3000):
        with contextlib.suppress(torch.OutOfMemoryError):
            kept.append(torch.empty(int(2 ** dice.uniform(0, 23)), device="cuda"))
        while len(kept) > dice.randint(most_kept // 2, most_kept):
            kept.pop(dice.randrange(len(kept)))
        if step % 700 == 699:
            torch.cuda.empty_cache()
    return kept


held = {"train": train, "churn": lambda: churn(30), "run-out": lambda: churn(400)}[sys.argv[1]]()
print(json.dumps(torch.cuda.memory_stats()))
