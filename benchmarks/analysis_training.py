"""analysis_training.py healthy|leak|oom SECONDS: trains a tiny transformer, which is all overhead.

Now and then it makes a tensor of a new size, and prints "odd SIZE TIME".
"""

import contextlib
import sys
import time

import torch
from torch import nn

ODD_STEPS = 5


def main() -> None:
    fault, seconds = sys.argv[1], float(sys.argv[2])
    torch.set_num_threads(1)
    model = nn.Sequential(
        nn.Embedding(512, 32),
        *(nn.TransformerEncoderLayer(32, 2, 64, batch_first=True) for _ in range(4)),
        nn.Linear(32, 512),
    ).to("cuda")
    optimizer = torch.optim.AdamW(model.parameters())
    kept = []
    began = time.monotonic()
    odd_steps = 0
    while (elapsed := time.monotonic() - began) < seconds:
        tokens = torch.randint(512, (2, 16), device="cuda")
        if elapsed > (odd_steps + 1) * seconds / (ODD_STEPS + 1):
            odd_steps += 1
            tokens = torch.zeros(7000 + odd_steps, dtype=torch.long, device="cuda")[:32].view(2, 16)
            print("odd", 7000 + odd_steps, time.time(), flush=True)
        logits = model(tokens)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if fault == "leak":
            kept.append(loss.detach())
    if fault == "oom":
        with contextlib.suppress(torch.OutOfMemoryError):
            torch.empty(1 << 40, device="cuda")


if __name__ == "__main__":
    main()
