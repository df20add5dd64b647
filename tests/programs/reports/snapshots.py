"""Trains a little, and leaves PyTorch's own snapshot of the end in theirs.pickle."""

import torch

torch.cuda.memory._record_memory_history(stacks="python")
model = torch.nn.Sequential(torch.nn.Linear(300, 2000), torch.nn.Linear(2000, 7)).cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(3):
    loss = model(torch.randn(700, 300, device="cuda")).sum()
    loss.backward()
    optimizer.step()
torch.cuda.memory._dump_snapshot("theirs.pickle")
