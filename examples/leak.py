"""Keeps every step's outputs for a report at the end."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 2048)).cuda()
optimizer = torch.optim.Adam(model.parameters())
outputs = []
for _ in range(30):
    inputs = torch.randn(512, 64, device="cuda")
    logits = model(inputs)
    loss = logits.square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    outputs.append(logits.detach())
