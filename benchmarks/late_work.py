"""Prints the milliseconds that vramtrace.start() takes, once distilgpt2 has trained a step."""

import time

import torch
import vramtrace
from transformers import GPT2Config, GPT2LMHeadModel

model = GPT2LMHeadModel(GPT2Config(n_layer=6)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.zeros(2, 256, dtype=torch.long, device="cuda")
model(tokens, labels=tokens).loss.backward()
optimizer.step()

began = time.perf_counter()
vramtrace.start()
print((time.perf_counter() - began) * 1000)
