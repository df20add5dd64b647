"""For each line of input, times a batch of torch.empty + del at Python depth 30, and prints the
nanoseconds per pair. With --recorder, PyTorch's own recorder is on."""

import gc
import sys
import time

import torch

PAIRS = 20_000
DEPTH = 30


def at_depth(frames: int) -> float:
    if frames > 1:
        return at_depth(frames - 1)
    began = time.thread_time_ns()
    for _ in range(PAIRS):
        tensor = torch.empty(1024, device="cuda")
        del tensor
    return (time.thread_time_ns() - began) / PAIRS


if __name__ == "__main__":
    gc.disable()
    torch.empty(1024, device="cuda")
    if "--recorder" in sys.argv:
        # A bounded history, which is kinder to the recorder than one that keeps growing.
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=100_000)
    for _ in sys.stdin:
        print(at_depth(DEPTH - 1), flush=True)
