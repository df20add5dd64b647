"""training.py CASE [mended]: a small model's training, with one fault."""

import sys

import torch
from torch import nn

case, mended = sys.argv[1], len(sys.argv) > 2
layers = [layer for _ in range(12) for layer in (nn.Linear(256, 256), nn.GELU())]
model = nn.Sequential(*layers, nn.Linear(256, 2048)).cuda()
optimizer = torch.optim.AdamW(model.parameters())


def train(steps):
    outputs = []
    for _ in range(steps):
        logits = model(torch.randn(512, 256, device="cuda"))  # The kept outputs.
        logits.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if case == "outputs" and not mended:
            outputs.append(logits.detach())


def evaluate():
    with torch.set_grad_enabled(not mended):
        inputs = torch.randn(4096, 256, device="cuda")
        return model(inputs).argmax(-1)  # The evaluation.


train(30)
if case == "evaluation":
    evaluate()
