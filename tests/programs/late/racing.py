"""Starts tracing while other threads train, fork and load libraries, in each of many children."""

import ctypes
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings

import torch
import vramtrace
from training import Training, figures

warnings.simplefilter("ignore", DeprecationWarning)
warnings.filterwarnings("ignore", "Attempting to run cuBLAS")
stopping = threading.Event()
failures = []


def trains(seed):
    training, chance, held = Training(256), random.Random(seed), []

    def turn():
        training.step(chance.choice([8, 512, 4096]))
        held.append(torch.empty(chance.randrange(1, 8 << 20), device="cuda"))
        if len(held) > 4:
            del held[chance.randrange(4)]
        if chance.random() < 0.3:
            torch.cuda.empty_cache()

    return turn


def forks():
    if (child := os.fork()) == 0:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    subprocess.run(["true"], check=True)


def loads():
    libc = ctypes.CDLL(None)
    libc.dlopen.restype = ctypes.c_void_p
    assert libc.dlclose(ctypes.c_void_p(libc.dlopen(b"libresolv.so.2", os.RTLD_LAZY))) == 0
    assert len(tuple(number for number in range(5000))) == 5000


def repeat(turn):
    while not stopping.is_set():
        turn()


def race(seed):
    threading.excepthook = lambda failure: failures.append(failure.exc_value)
    turns = [trains(2 * seed), trains(2 * seed + 1), forks, loads]
    # A forked child remakes autograd's engine at its first use, which is not thread-safe.
    turns[0]()
    threads = [threading.Thread(target=repeat, args=[turn]) for turn in turns]
    for thread in threads:
        thread.start()
    time.sleep(random.Random(seed).uniform(0, 0.1))
    vramtrace.start()
    time.sleep(0.05)
    stopping.set()
    for thread in threads:
        thread.join()
    assert not failures, failures
    print(json.dumps(figures()), flush=True)


# An optimizer's imports are slow, so they are done once. Asking NVML leaves CUDA to the children.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
torch.optim.AdamW([torch.nn.Parameter(torch.empty(1))])
for seed in range(int(sys.argv[1])):
    if (child := os.fork()) == 0:
        signal.alarm(120)
        setting = "PYTORCH_CUDA_ALLOC_CONF" if torch.__version__ < "2.9" else "PYTORCH_ALLOC_CONF"
        os.environ[setting] = f"expandable_segments:{seed % 2 == 1}"
        try:
            race(seed)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    assert status == 0, f"seed {seed} ended with {status:#x}"
