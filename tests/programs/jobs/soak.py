"""Allocates and frees tensors with ever-new shapes and stacks, as many as its input says."""

import itertools
import sys

import torch

SHAPES = itertools.product(range(1, 1000), range(1, 201), range(1, 201))
STEP_PAIRS = 100


def step():
    for shape in itertools.islice(SHAPES, STEP_PAIRS // 10):
        for _ in range(10):
            torch.empty(shape, dtype=torch.uint8, device="cuda")


numbers = itertools.count()
for line in sys.stdin:
    for number in itertools.islice(numbers, int(line) // STEP_PAIRS):
        exec(compile("step()", f"<step {number}>", "exec"))
    print("done", flush=True)
