"""lifetimes.py CASE...: what a tracer that names modules could disturb, or get wrong."""

import gc
import weakref

import forked
import torch
from block_truth import address_of
from small_models import FeedForward, Stack, loss_of, tokens
from torch import nn

KEPT = []


def survivors():
    """Without the cycle collector, an object dies at once unless something keeps it."""
    gc.disable()
    model, batch = Stack().cuda(), tokens(2, 8)
    loss = loss_of(model, batch)
    loss.backward()
    gradients = [weight.grad for weight in model.parameters()]
    objects = [*model.modules(), *model.parameters(), *gradients, batch, loss]
    hooks = sum(len(part._forward_hooks) + len(part._forward_pre_hooks) for part in model.modules())
    hooks += len(nn.modules.module._global_forward_hooks)
    hooks += len(nn.modules.module._global_forward_pre_hooks)
    references = [weakref.ref(item) for item in objects]
    del model, batch, loss, gradients, objects
    torch._C._cuda_clearCublasWorkspaces()
    alive = sum(reference() is not None for reference in references)
    forked.report({"alive": alive, "hooks": hooks, "bytes": torch.cuda.memory_allocated()})


def compilations():
    """Equal blocks share one graph, unless something tells them apart."""
    graphs = []

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    blocks = [torch.compile(FeedForward(16).cuda(), backend=backend) for _ in range(10)]
    hidden = torch.empty(4, 16, device="cuda")
    for block in blocks * 3:
        block(hidden).sum().backward()
    forked.report({"graphs": len(graphs)})


class Named(nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name = name
        self.add_module(name, nn.Linear(8, 8, bias=False, device="cuda"))

    def forward(self, values):
        return getattr(self, self.name)(values)


def short_lived(count):
    """Each model dies before the next is made. Only its output stays, and the last model."""
    values, modules, weights = torch.empty(8, 8, device="cuda"), set(), set()
    # Made ahead, so that no lasting object takes the address of a dead module.
    outputs = {f"layer{number}": torch.empty(0, device="cuda") for number in range(count)}
    for name, output in outputs.items():
        model = None
        model = Named(name)
        output.data = model(values).detach()
        modules.add(id(getattr(model, name)))
        weights.add(weight := address_of(next(model.parameters())))
    forked.report(
        {
            "outputs": {name: address_of(output) for name, output in outputs.items()},
            "last_weight": weight,
            "module_addresses": len(modules),
            "weight_addresses": len(weights),
        }
    )
    KEPT.extend([outputs, model])


forked.main(globals())
