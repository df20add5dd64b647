"""A model to train before and after a late start, and a check of vramtrace's figures."""

import torch
import vramtrace


class Training:
    def __init__(self, width=1024):
        layers = torch.nn.Linear(width, 2 * width), torch.nn.ReLU(), torch.nn.Linear(2 * width, 8)
        self.model = torch.nn.Sequential(*layers).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.width = width

    def loss(self, batch=256):
        return self.model(torch.empty(batch, self.width, device="cuda")).sum()

    def step(self, batch=256):
        self.optimizer.zero_grad()
        self.loss(batch).backward()
        self.optimizer.step()


def figures():
    """In use and reserved: vramtrace's, and PyTorch's."""
    with vramtrace.region(device="cuda:0") as now:
        pass
    theirs = [torch.cuda.memory_allocated(), torch.cuda.memory_reserved()]
    return [now.tensors.end, now.driver.end], theirs
