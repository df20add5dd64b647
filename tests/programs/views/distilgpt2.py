"""200 healthy steps of distilgpt2, with sequences of varying length."""

import random

import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
model.cuda().train()
optimizer = torch.optim.AdamW(model.parameters())
lengths = random.Random(0)
for _ in range(200):
    tokens = torch.zeros(2, lengths.randint(8, 128), dtype=torch.long, device="cuda")
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
