"""racing.py WALKS DEVICE: walks beside threads that train, free tensors and make graphs of graphs.

Each walk has one tensor of 777 elements to find. It prints what tracing must not change.
"""

import ctypes
import faulthandler
import json
import os
import sys
import threading

import torch

WALKS, DEVICE = int(sys.argv[1]), sys.argv[2]
walk = getattr(ctypes.PyDLL(None), "vramtrace_python_find_keepers", lambda: None)
planted = []


def train(model, turns, create_graph):
    inputs = torch.linspace(-1, 1, 64 * 32).view(64, 32).to(model[0].weight.device)
    for _ in range(WALKS):
        turns.acquire()
        loss = model(inputs).square().mean()
        loss.backward(create_graph=create_graph)
        with torch.no_grad():
            for weight in model.parameters():
                weight -= weight.grad / 100
        model.zero_grad()


def main():
    faulthandler.enable()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    models, threads, turns = [], [], []
    for device, create_graph in ("cpu", True), ("cpu", False), (DEVICE, True):
        layers = [f for _ in range(4) for f in (torch.nn.Linear(32, 32), torch.nn.Tanh())]
        models.append(torch.nn.Sequential(*layers).to(device))
        turns.append(threading.Semaphore(0))
        threads.append(threading.Thread(target=train, args=(models[-1], turns[-1], create_graph)))
        threads[-1].start()
    for number in range(WALKS):
        planted.append(torch.empty(777, device=DEVICE))
        for turn in turns:
            turn.release()
        # This lets the others begin, so that the walk finds them at ever different places.
        threading.Event().wait(number % 16 * 1e-4)
        walk()
        planted.clear()
    for thread in threads:
        thread.join()
    sums = [sum(weight.sum().item() for weight in model.parameters()) for model in models[:2]]
    counts = torch.cuda.memory_stats() if DEVICE == "cuda" else {}
    keys = "allocation.all.allocated", "allocation.all.freed", "requested_bytes.all.allocated"
    print(json.dumps({"sums": sums, "counts": [counts.get(key) for key in keys]}), flush=True)
    os._exit(0)  # PyTorch may abort if its threads are still letting go of a graph at the exit.


main()
