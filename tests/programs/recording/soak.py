"""soak.py PAIRS_PER_STACK: for each number on its input, allocates and frees that many tensors.

Every tenth has a new shape, and every so many come from a new code object.
"""

import itertools
import sys

import torch

SIZES = itertools.product(range(1, 1000), range(1, 201), range(1, 201))
SHAPES = (shape for shape in SIZES for _ in range(10))
STEP_PAIRS = int(sys.argv[1])


def step():
    for shape in itertools.islice(SHAPES, STEP_PAIRS):
        torch.empty(shape, dtype=torch.uint8, device="cuda")


numbers = itertools.count()
for line in sys.stdin:
    for number in itertools.islice(numbers, int(line) // STEP_PAIRS):
        exec(compile("step()", f"<step {number}>", "exec"))
    print("done", flush=True)
