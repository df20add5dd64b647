"""10,000 steps that each keep 4 KiB. Step 7,312 has a larger batch."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 32)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for step in range(10_000):
    inputs = torch.randn(96 if step == 7312 else 32, 16, device="cuda")
    logits = model(inputs)
    loss = logits.sum()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    kept.append(logits.detach())
