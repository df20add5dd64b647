"""sized.py CASE-N...: a few steps of training, whose memory depends on N."""

import forked
import torch
from small_models import Attention, Looped, Stack, loss_of, tokens


def train(model, batch, length):
    optimizer = torch.optim.AdamW(model.cuda().parameters())
    for _ in range(3):
        loss_of(model, tokens(batch, length)).backward()
        optimizer.step()
        optimizer.zero_grad()


def attention(batch):
    train(Stack(Attention, depth=4), batch, 192)


def wide(batch):
    """A small batch has its peak in the optimizer's step, which says nothing of a large one."""
    with torch.device("cuda"):
        model = Stack(width=1024, depth=4)
    train(model, batch, 48)


def looped(batch):
    train(Looped(), batch, 640)


def sequence(length):
    train(Stack(Attention, depth=4), 4, length)


forked.main(globals())
