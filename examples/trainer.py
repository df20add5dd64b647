"""trainer.py BATCH: trains a small GPT-2 with Transformers' Trainer."""

import sys

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

model = GPT2LMHeadModel(GPT2Config(n_layer=6, n_embd=256, n_head=4, vocab_size=4000))
data = [{"input_ids": text, "labels": text} for text in torch.randint(4000, (256, 128))]
options = TrainingArguments(
    per_device_train_batch_size=int(sys.argv[1]), max_steps=6, save_strategy="no", report_to=[]
)
Trainer(model, options, train_dataset=data).train()
