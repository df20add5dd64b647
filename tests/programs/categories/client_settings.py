"""client_settings.py CASE...: runs of popular libraries. Each reports its blocks' truth."""

import itertools

import forked
import lightning
import peft
import torch
from block_truth import Blocks, Truth, named_tensors
from small_models import WORDS, Stack, loss_of
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments


def gpt2(layers=4, **options):
    sizes = {"n_layer": layers, "n_embd": 128, "n_head": 4, "vocab_size": WORDS, "n_positions": 128}
    ids = {"bos_token_id": 1, "eos_token_id": 1}
    return GPT2LMHeadModel(GPT2Config(**sizes, **ids, attn_implementation="eager", **options))


def trainer(adapt=lambda model: model):
    # With a cache, the keys and values that attention saves would have two right categories.
    truth, inner = Truth(), gpt2(use_cache=False)
    model = adapt(inner)
    truth.watch(model)
    truth.in_backward(inner.transformer.h[2].mlp.c_fc)
    arguments = TrainingArguments(
        "trainer",
        max_steps=3,
        per_device_train_batch_size=8,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(WORDS, (32, 96))]
    fitter = Trainer(model, arguments, train_dataset=texts)
    fitter.create_optimizer()
    truth.optimizer = fitter.optimizer
    fitter.train()


def lora():
    adapters = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True, r=32)
    trainer(lambda model: peft.get_peft_model(model, adapters))


class Task(lightning.LightningModule):
    def __init__(self, truth):
        super().__init__()
        self.net, self.truth = Stack(), truth

    def training_step(self, batch):
        return loss_of(self.net, batch)

    def configure_optimizers(self):
        self.truth.optimizer = torch.optim.Adam(self.parameters())
        return self.truth.optimizer


def lightning_fit():
    truth = Truth()
    task = Task(truth)
    truth.watch(task)
    truth.in_backward(task.net.blocks[3].up)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    fitter = lightning.Trainer(accelerator="cuda", devices=1, max_epochs=1, **quiet)
    fitter.fit(task, DataLoader([torch.randint(WORDS, (8, 96))] * 3, batch_size=None))


def generate():
    """On the CPU, because the loop reads computed values."""
    model, calls = gpt2(2).eval(), itertools.count(1)

    def hook(_module, _inputs, output):
        if next(calls) == 4:
            blocks = Blocks("cpu")
            blocks.claim_model(named_tensors(model))
            for layer in output.past_key_values.layers:
                blocks.claim(layer.keys, "kv_cache")
                blocks.claim(layer.values, "kv_cache")
            blocks.mark_peak()
            forked.report(blocks)

    model.transformer.register_forward_hook(hook)
    ids = torch.randint(WORDS, (8, 64))
    lengths = {"min_new_tokens": 6, "max_new_tokens": 6}
    model.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=0, **lengths)


forked.main(globals())
