"""torch_workloads.py NAME [NUMBER...]: does that on the GPU, and prints JSON of what PyTorch says.

The cases find lines by the labels in their comments.
"""

import contextlib
import json
import os
import sys
import time
import types
from pathlib import Path

import torch
from torch import nn

MIB = 1 << 20
OUT_OF_MEMORY = 3
IS_SIMULATED = os.environ["CHECK_GPU"] == "simgpu"
torch.backends.cudnn.enabled = not IS_SIMULATED
state = types.SimpleNamespace()


def counters():
    return {
        "allocated": torch.cuda.memory_allocated(),
        "peak": torch.cuda.max_memory_allocated(),
        "reserved": torch.cuda.memory_reserved(),
    }


def stop(result):
    """Ends the process with every block where it is."""
    os.write(1, f"{json.dumps(result)}\n".encode())
    os._exit(0)


def network():
    return nn.Sequential(nn.Linear(1024, 2048), nn.GELU(), nn.Linear(2048, 1024)).cuda()


def train(model, rows, steps, after_step=lambda: None):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.ones(rows, 1024, device="cuda")).mean().backward()
        optimizer.step()
        after_step()
    return optimizer


def runs_out():
    hoard = [torch.empty(256 * MIB, dtype=torch.uint8, device="cuda")]
    with contextlib.suppress(torch.OutOfMemoryError):
        while True:
            hoard.append(torch.empty(256 * MIB, dtype=torch.uint8, device="cuda"))  # fills
    stop(counters())


def benchmarks():
    """A convolution with room for its tensors, but not for cuDNN's largest workspace."""
    torch.backends.cudnn.benchmark = True
    layer = nn.Conv2d(128, 128, 5, padding=2).cuda()
    # Its kernels are loaded while there is room for them.
    layer(torch.ones(1, 128, 16, 16, device="cuda")).sum().backward()
    images = torch.ones(16, 128, 64, 64, device="cuda", requires_grad=True)
    # PyTorch sizes the workspace by the device's free memory, which such a limit leaves as it is.
    limit = torch.cuda.memory_reserved() + 320 * MIB
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    for _ in range(3):
        layer(images).sum().backward()
    cudnn = torch.backends.cudnn.enabled and torch.backends.cudnn.version()
    return {"failures": torch.cuda.memory_stats()["num_ooms"], "cudnn": cudnn}


def trains():
    """Stops after a forward pass, with the address of each block and what it is."""
    model = network()
    optimizer = train(model, 512, 2)
    output = model(torch.ones(512, 1024, device="cuda"))
    saved = output.grad_fn._saved_mat1
    truth = [(saved, {"category": "activations", "module_path": "1", "operator": "aten::gelu"})]
    for name, weight in model.named_parameters():
        module = {"module_path": name.partition(".")[0]}
        truth.append((weight, module | {"category": "weights", "name": name}))
        truth.append((weight.grad, module | {"category": "gradients"}))
        truth.append((optimizer.state[weight]["exp_avg"], module | {"category": "optimizer_state"}))
    truth.append((model[0].weight.grad, {"operator": "aten::mm", "node": "AddmmBackward0"}))
    stop([(tensor.data_ptr(), facts) for tensor, facts in truth])


def leaks():
    model, state.total = network(), 0
    for _ in range(20):
        state.total += model(torch.ones(512, 1024, device="cuda")).mean()  # keeps


def warms_up():
    """A short run, in which the driver loads each kernel at its first use."""
    layer = nn.TransformerEncoderLayer(1024, 8, batch_first=True)
    resident = []

    def note():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident.append(pages * os.sysconf("SC_PAGESIZE") // MIB)
        time.sleep(0.05)

    train(nn.TransformerEncoder(layer, 4).cuda(), 256, 24, note)
    return resident


def starts_late():
    import vramtrace

    model = network()
    _optimizer = train(model, 512, 2)
    early = [torch.ones(count * MIB, device="cuda") for count in (1, 8, 32)]
    run = vramtrace.start(out="vramtrace-runs")
    del early[1:]
    torch.cuda.empty_cache()
    late = torch.ones(3, MIB, device="cuda")  # late
    train(model, 4096, 2)
    stop(counters() | {"run": str(run), "late": late.data_ptr(), "screen": vramtrace.summary()})


def sized(batch):
    try:
        train(network(), 1024 * batch, 3)
        torch.cuda.synchronize()
    except torch.OutOfMemoryError:
        os._exit(OUT_OF_MEMORY)


def tries_sizes(*batches):
    """Each in a process of its own, so that none has another's cache."""
    import torch._dynamo  # noqa: F401  An optimizer would import this in each, for seconds.

    ends = []
    for batch in batches:
        if not (pid := os.fork()):
            sized(batch)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        ends.append({0: "runs", OUT_OF_MEMORY: "out of memory"}.get(status, status))
    return ends


def count_ranks():
    return min(2, torch.cuda.device_count())


def rank():
    """NCCL does not run on the simulated GPU, where gloo stands in for it."""
    import torch.distributed as dist

    number, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    backend = "gloo" if IS_SIMULATED else "nccl"
    torch.cuda.set_device(number)
    dist.init_process_group(backend, f"file://{Path.cwd()}/ranks", rank=number, world_size=size)
    model = nn.parallel.DistributedDataParallel(network())
    _optimizer = train(model, 512, 4)
    torch.cuda.synchronize()
    # NCCL's watchdog may still hold the last collective's tensors.
    dist.destroy_process_group()
    stop(counters() | {"rank": number, "backend": backend})


def compiles():
    model = network().requires_grad_(False)
    step = torch.compile(lambda inputs: model(inputs).relu().sum(0), mode="reduce-overhead")
    for _ in range(5):
        _result = step(torch.ones(64, 1024, device="cuda")).clone()
    torch.cuda.synchronize()
    stop(counters())


def launches():
    """The microseconds of an operator that is all overhead, in the best of some rounds."""
    values, rounds = torch.ones(64, device="cuda"), []
    for _ in range(200):
        start = time.perf_counter()
        for _ in range(1000):
            values = values + 1
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) * 1000)
    return min(rounds)


print(json.dumps(globals()[sys.argv[1]](*map(int, sys.argv[2:]))))
