"""Runs code that torch.compile's default back end generates, and prints PyTorch's counters."""

import json

import torch
from torch_training import counters


@torch.compile
def step(inputs, weights):
    return (inputs @ weights).relu().sum(0)


weights = torch.ones(96, 80, device="cuda")
for rows in (64, 64):
    result = step(torch.ones(rows, 96, device="cuda"), weights)  # compiled
print(json.dumps(counters("cuda:0")))
