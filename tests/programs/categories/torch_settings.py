"""torch_settings.py CASE...: ways to train with PyTorch alone. Each reports its blocks' truth."""

import os
import signal

import forked
import torch
import torch.distributed as dist
from block_truth import Truth, named_tensors
from small_models import Attention, Looped, Stack, loss_of, tokens
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.testing._internal.distributed.fake_pg import FakeStore

WITH_WEIGHTS = nn.Embedding, nn.LayerNorm, nn.Linear


def train(truth, model, optimizer=None, passes=1, autocast=False, set_to_none=True):
    truth.optimizer = optimizer = optimizer or torch.optim.AdamW(model.parameters())
    for _ in range(3):
        for _ in range(passes):
            with torch.autocast("cuda", torch.float16, enabled=autocast):
                loss = loss_of(model, tokens(8, 96))
            loss.backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none)


def watched(action=None, number=2, **options):
    truth, model = Truth(), Stack(Attention, **options).cuda()
    truth.watch(model)
    truth.in_backward(model.blocks[3].feed.up, action and (lambda: action(truth)), number)
    return truth, model


def adamw():
    train(*watched())


def sgd():
    truth, model = watched()
    train(truth, model, torch.optim.SGD(model.parameters(), momentum=0.9))


def autocast():
    train(*watched(), autocast=True)


def accumulation():
    train(*watched(number=5), passes=3)


def checkpointing(reentrant=False):
    truth, model = watched(reentrant=reentrant)
    for block in model.blocks:
        # A checkpoint saves its inputs, but not always in a node that the loss leads to.
        block.register_forward_pre_hook(lambda _, inputs: truth.note_saved(*inputs))
    train(truth, model)


def reentrant_checkpointing():
    checkpointing(reentrant=True)


def looped():
    truth, model = Truth(), Looped().cuda()
    truth.watch(model)
    truth.in_backward(model.paths["gated"])
    # The tied weight has its gradient from the start of the pass, so none is half made.
    train(truth, model, set_to_none=False)


def compiled():
    truth, model = Truth(), torch.compile(Stack(depth=2).cuda(), backend="aot_eager")
    truth.watch(model, [("_orig_mod", model)])  # Hooks further in would be compiled too.
    truth.in_backward(model)
    train(truth, model, set_to_none=False)


def train_as_rank(truth, wrap):
    inner = Stack().cuda()
    middle = inner.blocks[3].act
    model = wrap(inner)
    truth.watch(model)
    truth.in_backward(middle)
    train(truth, model)
    dist.destroy_process_group()


def ddp():
    """One rank on gloo, because DDP needs the results that a fake group does not give."""
    truth = Truth()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    train_as_rank(truth, nn.parallel.DistributedDataParallel)


class ShardedTruth(Truth):
    """FSDP swaps a module's parameters during a pass, so the shards are noted before the first.

    A gathered copy of the weights is both a weight and a collective's buffer, and may be either.
    """

    def __init__(self):
        super().__init__()
        dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)

    def watch(self, model):
        super().watch(model)
        self.shards = named_tensors(model)

    def claim_weights(self, blocks):
        for _, shard in self.shards:
            blocks.claim(getattr(shard, "_full_param_padded", None), "weights", "communication")
        blocks.claim_model(self.shards, self.optimizer)
        for name, shard in self.shards:
            module = name.rpartition(".")[0]
            local = getattr(shard, "_local_shard", None)
            blocks.claim(local, "weights", module_path=module, name=name)
            blocks.claim(getattr(shard, "_saved_grad_shard", None), "gradients", module_path=module)
        for gathered in self.model.parameters():
            blocks.claim(gathered, "weights", "communication")


def fsdp():
    policy = ModuleWrapPolicy(WITH_WEIGHTS)
    train_as_rank(
        ShardedTruth(), lambda model: FullyShardedDataParallel(model, auto_wrap_policy=policy)
    )


def fsdp2():
    def shard(model):
        for module in model.modules():
            if isinstance(module, WITH_WEIGHTS):
                fully_shard(module)
        return fully_shard(model)

    train_as_rank(ShardedTruth(), shard)


def stop_in_forward(stop, backwards):
    truth, model = Truth(), Stack(Attention).cuda()
    truth.watch(model)

    def hook(_module, _inputs, output):
        if truth.backwards == backwards:
            truth.walk(output)
            stop(truth)

    model.blocks[4].register_forward_hook(hook)
    train(truth, model)


def run_out(truth):
    forked.report(truth.take())
    torch.empty(1 << 40, dtype=torch.uint8, device="cuda")


def kill(truth):
    forked.report(truth.take())
    os.kill(os.getpid(), signal.SIGKILL)


def out_of_memory():
    stop_in_forward(run_out, backwards=0)


def killed_in_forward():
    stop_in_forward(kill, backwards=1)


def killed_in_backward():
    train(*watched(kill))


def killed_in_first_backward():
    train(*watched(kill, number=1))


forked.main(globals())
