"""healthy_clients.py CASE...: healthy runs of popular libraries, in a forked process each.

Prints each case's pid as JSON. The models are on the simulated GPU, but for generate(): its loop
reads computed values, so it runs on the CPU.
"""

import gc
import json
import os
import random
import sys
import traceback

import lightning
import peft
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

STEPS, REQUESTS, EPOCHS = 12, 30, 4
WORDS, WIDTH = 512, 256


def gpt2(layers):
    sizes = {"n_layer": layers, "n_embd": WIDTH, "n_head": 4, "vocab_size": WORDS}
    config = GPT2Config(**sizes, bos_token_id=1, eos_token_id=1, attn_implementation="eager")
    return GPT2LMHeadModel(config)


def texts(count):
    return [{"input_ids": ids, "labels": ids} for ids in torch.randint(WORDS, (count, 128))]


def trainer(model=None, **options):
    arguments = TrainingArguments(
        "trainer",
        max_steps=STEPS,
        per_device_train_batch_size=8,
        logging_steps=5,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        **options,
    )
    Trainer(model or gpt2(6), arguments, train_dataset=texts(320), eval_dataset=texts(48)).train()


def trainer_accumulating():
    trainer(gradient_accumulation_steps=3)


def trainer_evaluating():
    trainer(eval_strategy="steps", eval_steps=3)


def trainer_lora():
    adapters = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)
    trainer(peft.get_peft_model(gpt2(6), adapters))


def complete(model, batch, prompt, tokens):
    ids = torch.randint(WORDS, (batch, prompt))
    lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
    model.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=0, **lengths)


def generate_once():
    """The KV cache grows to 9 MiB, which is too much to pass as minor."""
    complete(gpt2(2).eval(), batch=16, prompt=8, tokens=136)


def generate_server():
    model, rng = gpt2(2).eval(), random.Random(0)
    for _ in range(REQUESTS):
        complete(model, rng.randint(1, 4), rng.randint(8, 128), rng.randint(2, 8))


def layers():
    return nn.Sequential(*(nn.Sequential(nn.Linear(1024, 1024), nn.ReLU()) for _ in range(6)))


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers, self.outputs = layers(), []

    def training_step(self, batch):
        loss = self.layers(batch).square().mean()
        self.log("loss", loss, on_epoch=True)
        return loss

    def validation_step(self, batch):
        self.outputs.append(self.layers(batch))

    def on_validation_epoch_end(self):
        self.log("mean", torch.cat(self.outputs).mean())
        self.outputs.clear()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def lightning_validating():
    def batches(count):
        return DataLoader([torch.zeros(256, 1024)] * count, batch_size=None)

    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    fitter = lightning.Trainer(accelerator="cuda", devices=1, max_epochs=EPOCHS, **quiet)
    fitter.fit(Regression(), batches(STEPS), batches(6))


def train_as_rank(wrap):
    model = wrap(layers().cuda())
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        model(torch.randn(512, 1024, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    dist.destroy_process_group()


def ddp():
    """One rank on gloo, because DDP needs the results that a fake group does not give."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    train_as_rank(nn.parallel.DistributedDataParallel)


def join_fake_group():
    """FSDP shards only among two ranks or more."""
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)


def fsdp():
    join_fake_group()
    policy = ModuleWrapPolicy([nn.Linear])
    train_as_rank(lambda model: FullyShardedDataParallel(model, auto_wrap_policy=policy))


def fsdp2():
    def shard(model):
        for module in *model, model:
            fully_shard(module)
        return model

    join_fake_group()
    train_as_rank(shard)


def in_child(case):
    if pid := os.fork():
        if os.waitpid(pid, 0)[1]:
            sys.exit(f"{case.__name__} failed")
        return pid
    os.dup2(2, 1)  # The libraries' progress would spoil the JSON.
    try:
        case()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


torch.set_num_threads(1)
gc.freeze()  # Or each child's collections would copy the whole heap.
print(json.dumps({name: in_child(globals()[name]) for name in sys.argv[1:]}))
