"""torch_training.py transformer|convnet: trains with Adam on up to two devices.

After every statement of train(), it notes PyTorch's own counters, and allocates a marker on the CPU
by which that moment is found in the trace. It prints the counters as JSON.
"""

import json
import sys

import torch
from torch import nn

CHECKPOINT_SHAPE = (7, 11, 13)
DEVICES = [f"cuda:{index}" for index in range(min(2, torch.cuda.device_count()))]


def counters(device):
    return [
        torch.cuda.memory_allocated(device),
        torch.cuda.max_memory_allocated(device),
        torch.cuda.memory_reserved(device),
        torch.cuda.max_memory_reserved(device),
    ]


def after_each_statement(function, *arguments, note=dict):
    """Calls the function, and returns its checkpoints. `note` gives more to put in each."""
    checkpoints = []

    def checkpoint(frame, event, _argument):
        if frame.f_code is not function.__code__:
            return None
        if event in ("line", "return"):
            torch.empty(CHECKPOINT_SHAPE)
            found = {device: counters(device) for device in DEVICES}
            checkpoints.append({"next_line": frame.f_lineno, "counters": found, **note()})
        return checkpoint

    sys.settrace(checkpoint)
    function(*arguments)
    sys.settrace(None)
    return checkpoints


def transformer():
    def blocks():
        return [nn.TransformerEncoderLayer(128, 4, 512, batch_first=True) for _ in range(2)]

    front = nn.Sequential(nn.Embedding(2048, 128), *blocks())
    back = nn.Sequential(*blocks(), nn.Linear(128, 2048), nn.Flatten(0, 1))
    return front, back, torch.randint(2048, (16, 64)), torch.randint(2048, (16 * 64,))


def convnet():
    def block(inputs, outputs):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    front = nn.Sequential(*block(3, 16), *block(16, 32))
    back = nn.Sequential(*block(32, 64), nn.Flatten(), nn.Linear(64 * 4 * 4, 10))
    return front, back, torch.randn(16, 3, 32, 32), torch.randint(10, (16,))


def train(front, back, inputs, targets):
    front.to(DEVICES[0])
    back.to(DEVICES[-1])
    optimizer = torch.optim.Adam([*front.parameters(), *back.parameters()])
    for step in range(3):
        hidden = front(inputs.to(DEVICES[0]))
        logits = back(hidden.to(DEVICES[-1]))
        loss = nn.functional.cross_entropy(logits, targets.to(DEVICES[-1]))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        del hidden, logits, loss
        if step == 0:
            torch.cuda.empty_cache()


if __name__ == "__main__":
    # The simulated GPU has no cuDNN.
    torch.backends.cudnn.enabled = "Simulated" not in torch.cuda.get_device_name()
    problem = {"transformer": transformer, "convnet": convnet}[sys.argv[1]]()
    json.dump(after_each_statement(train, *problem), sys.stdout)
