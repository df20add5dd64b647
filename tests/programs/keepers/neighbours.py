"""Puts the nodes of one kind of graph beside what another saves, and runs out of memory."""

import contextlib
import ctypes
import random

import torch


class Saves(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        ctx.save_for_backward(torch.zeros(7))
        return values + 1


# Holes of many sizes, so that blocks of different ages come to lie side by side.
libc = ctypes.CDLL(None)
libc.calloc.restype = ctypes.c_void_p
random.seed(0)
holes = [libc.calloc(1, random.randrange(500, 900)) for _ in range(8000)]
for hole in holes[::2]:
    libc.free(ctypes.c_void_p(hole))

older, newer = [], []
for _ in range(600):
    changed = torch.zeros(2, requires_grad=True) + 1
    changed[:1].add_(1)
    older.append(changed)
    newer.append(Saves.apply(torch.zeros(2, requires_grad=True)))
with contextlib.suppress(RuntimeError):
    torch.empty(1 << 48)
