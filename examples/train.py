"""Trains a small transformer for two steps. Nothing here knows about vramtrace."""

import torch
from torch import nn


def main() -> None:
    model = nn.Sequential(
        nn.Embedding(8000, 256),
        nn.TransformerEncoderLayer(256, nhead=4, batch_first=True),
        nn.Linear(256, 8000),
    )
    model.cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(2):
        tokens = torch.randint(8000, (16, 128), device="cuda")
        logits = model(tokens)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(f"PyTorch's own peak: {torch.cuda.max_memory_allocated() / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
