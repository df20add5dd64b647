"""advised.py CASE[-CHANGE]...: runs that could need less memory, and with a change, do.

Each reports the phase in which its peak came.
"""

import io

import forked
import torch
from small_models import Stack, loss_of, tokens

LENGTH = 96
PEAKS = []


def end_of(phase):
    PEAKS.append((torch.cuda.max_memory_allocated(), phase))
    torch.cuda.reset_peak_memory_stats()
    forked.report({"phase": max(PEAKS)[1]})


def optimizer_for(model, change):
    if change == "sgd":
        return torch.optim.SGD(model.parameters())
    return torch.optim.AdamW(model.parameters(), fused=True if change == "fused" else None)


def build(width, change):
    with torch.device("cuda"):
        return Stack(width=width, reentrant=False if change == "checkpointing" else None)


def train(model, batch, change, length=LENGTH):
    optimizer = optimizer_for(model, change)
    for _ in range(3):
        loss_of(model, tokens(batch // 2 if change == "half" else batch, length)).backward()
        end_of("passes")
        optimizer.step()
        optimizer.zero_grad()
        end_of("optimizer")
    return optimizer


def evaluate(model, batch, change):
    model.eval()
    with torch.set_grad_enabled(change != "no_grad"):
        for _ in range(3):
            loss_of(model, tokens(batch, LENGTH)).item()
    end_of("evaluation")


def large_batch(change=None):
    train(build(256, change), 64, change)


def close_phases(change=None):
    """The optimizer's step needs nearly as much as the passes, and no smaller batch helps it."""
    train(build(1024, change), 24, change)


def one_sequence():
    train(build(256, None), 1, None, length=6000)


def large_model(change=None):
    train(build(1024, change), 2, change)


def evaluation(change=None):
    evaluate(build(256, change), 64, change)


def validation(change=None):
    model = build(256, change)
    optimizer = train(model, 24, change)
    evaluate(model, 64, change)
    del optimizer


def resumed(change=None):
    model, file = build(512, change), io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    state = torch.load(file, map_location="cuda")
    model.load_state_dict(state)
    if change == "release":
        del state
    train(model, 2, "sgd")


forked.main(globals())
