"""leaking.py CASE [mended]: leaks in one way. A mended case follows the advice that it gets.

The line that stores is marked with the case's name. Those that serve go on until their input ends.
"""

import ctypes
import functools
import logging
import select
import struct
import sys
import types

import torch
from torch import nn

MENDED = "mended" in sys.argv
MIB = 1 << 20
state = types.SimpleNamespace()


def mebibytes(count):
    return torch.empty(count * MIB // 4, device="cuda")


def network():
    return nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 1024)).cuda()


def batch():
    return torch.randn(512, 512, device="cuda")


def requests():
    print("serving", flush=True)
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        yield mebibytes(1)


class Metric:
    def __init__(self):
        self.total = 0

    def update(self, loss):
        self.total += loss.detach() if MENDED else loss  # graph


def graph():
    model, state.metric = network(), Metric()
    for _ in range(20):
        state.metric.update(model(batch()).mean())


def view():
    state.firsts = []
    for _ in range(20):
        hidden = mebibytes(2).tanh()
        state.firsts.append(hidden[:64].clone() if MENDED else hidden[:64])  # view


def exception():
    def check(_tensor):
        raise ValueError

    state.errors = []
    for _ in range(20):
        try:
            check(mebibytes(2).tanh())
        except ValueError as error:
            state.errors.append(str(error) if MENDED else error)  # exception


@functools.lru_cache(maxsize=2 if MENDED else None)
def scaled(tensor):  # cache
    return tensor / 2


def cache():
    for _ in range(20):
        scaled(mebibytes(2))


class Request:
    def __init__(self):
        self.features = mebibytes(2).tanh()
        self.on_done = None if MENDED else self.finish  # garbage

    def finish(self):
        pass


def garbage():
    """It ends with a collection, so only a walk during the run can see the cycle."""
    import gc

    model = network()
    optimizer = torch.optim.SGD(model.parameters())
    gc.collect()
    for _ in range(20):
        Request()
        model(batch()).sum().backward()
        optimizer.step()
    gc.collect()


def native():
    for _ in range(20):
        future = torch.futures.Future()
        future.set_result(None if MENDED else mebibytes(2).tanh())
        mebibytes(1)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(future))


def library():
    logging.root.kept = []
    for _ in range(20):
        logging.root.kept.append(mebibytes(2).tanh())


def retry():
    def attempt(size):
        hidden = []
        while len(hidden) < 8:
            hidden.append(mebibytes(size))

    try:
        attempt(80)
    except torch.OutOfMemoryError:
        if not MENDED:
            attempt(40)
    attempt(40)


class Predictions:
    def __init__(self):
        self.joined = mebibytes(32)

    def add(self, more):
        self.joined = join(self.joined, more)


def join(first, second):
    return torch.cat([first, second])


def joining():
    """It runs out with enough free bytes in the cache, but would soon have done so without them."""
    predictions = Predictions()
    while True:
        latest = mebibytes(31)
        predictions.add(latest)


def healthy():
    state.model = model = network()
    state.optimizer = optimizer = torch.optim.AdamW(model.parameters())
    print("serving", flush=True)
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        model(batch()).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def serve():
    sessions = {}
    for number, request in enumerate(requests()):
        sessions[f"token-hunter2-{number}"] = request.tanh()  # serve


def trainer():
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=256, n_head=4, vocab_size=500))
    seen = []
    layer = model.transformer.h[1].mlp
    layer.register_forward_hook(lambda _, __, output: seen.append(output.detach()))  # trainer
    data = [{"input_ids": text, "labels": text} for text in torch.randint(500, (128, 128))]
    options = TrainingArguments(max_steps=16, save_strategy="no", report_to=[])
    Trainer(model, options, train_dataset=data).train()


def sandboxed():
    """With a seccomp filter that kills the process if it calls clone on x86-64."""
    mebibytes(1)
    load_number, if_clone = (0x20, 0, 0, 0), (0x15, 0, 1, 56)
    rules = [load_number, if_clone, (6, 0, 0, 0x80000000), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    libc, no_new_privileges, set_seccomp = ctypes.CDLL(None), 38, 22
    assert libc.prctl(no_new_privileges, 1, 0, 0, 0) == libc.prctl(set_seccomp, 2, program) == 0
    view()


globals()[sys.argv[1]]()
