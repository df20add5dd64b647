"""report_work.py EVENTS: tensors of ever new shapes from 300 lines, in regions, with 2,000 alive.

So little of it repeats that a report uses all the room it has.
"""

import random
import sys

import torch
import vramtrace

LINES = 300
ALIVE = 2000
TENSORS_PER_STEP = 500


def main() -> None:
    source = "lambda rows, columns: torch.empty(rows, columns, device='cuda')"
    makers = [eval(compile("\n" * line + source, "layers.py", "eval")) for line in range(LINES)]
    choose = random.Random(1).randrange
    alive = [torch.empty(0)] * ALIVE
    for step in range(int(sys.argv[1]) // (2 * TENSORS_PER_STEP) + ALIVE // TENSORS_PER_STEP):
        with vramtrace.region(f"step {step}"):
            for _ in range(TENSORS_PER_STEP):
                alive[choose(ALIVE)] = makers[choose(LINES)](choose(1, 200), 64 * choose(1, 40))


if __name__ == "__main__":
    main()
