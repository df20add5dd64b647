"""Keeps tensors of known operators, nodes and layouts, and prints what PyTorch says of each."""

import contextlib
import json
import sys
import threading

import torch

kept = []
said = {}


def keep(tensor, operator=None, node=None, forward_line=None):
    kept.append(tensor)
    said[hex(tensor.data_ptr())] = {
        "strides": tensor.stride(),
        "contiguous": tensor.is_contiguous(),
        "operator": operator,
        "node": node,
        "forward_line": forward_line,
    }


def here():
    return sys._getframe(1).f_lineno


def profiled(call):
    """The result, and the profiler's name for the outermost operator."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = call()
    return result, next(event.name for event in profile.events() if event.cpu_parent is None)


class Doubles(torch.autograd.Function):
    @staticmethod
    def forward(_context, values):
        return values * 2

    @staticmethod
    def backward(_context, gradient):
        return gradient * 2


keep(torch.ones(5), "aten::ones")
for device in "cpu", "cuda":
    last, last_3d = torch.channels_last, torch.channels_last_3d
    keep(torch.empty(2, 3, 4, 5, device=device, memory_format=last), "aten::empty")
    keep(torch.empty(2, 3, 4, 5, 6, device=device, memory_format=last_3d), "aten::empty")
    keep(torch.empty(0, device=device).resize_(2, 3, 5, 7, memory_format=last), "aten::resize_")
    keep(torch.empty(2, 3, 4, 5, device=device), "aten::empty")

    weight = torch.empty(8, 8, device=device)
    with contextlib.suppress(RuntimeError):
        weight @ torch.empty(3, 3, device=device)
    keep(*profiled(lambda weight=weight: torch.nn.functional.linear(weight, weight)))

    # Each new thread numbers its nodes from 0.
    leaves = [torch.empty(9, device=device, requires_grad=True) for _ in range(3)]
    results = []
    for forward in (
        lambda leaves, results: results.append((leaves[0].exp(), here())),
        lambda leaves, results: results.append((leaves[1].exp(), here())),
        lambda leaves, results: results.append((Doubles.apply(leaves[2]), here())),
    ):
        thread = threading.Thread(target=forward, args=(leaves, results))
        thread.start()
        thread.join()
    outputs = [output for output, _ in results]
    gradients = torch.autograd.grad(outputs, leaves, [torch.ones_like(leaf) for leaf in leaves])
    for gradient, (output, line) in zip(gradients, results):
        keep(gradient, "aten::mul", output.grad_fn.name(), line)

keep(torch.compile(lambda values: values.sin(), backend="aot_eager")(kept[0]), "aten::sin")
json.dump(said, sys.stdout)
