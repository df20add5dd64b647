"""What each live block is, as the program itself can tell, at a moment that it chooses.

Addresses are reused, so a block is known by its number in PyTorch's history of allocations.
Saved tensors are read from the graph, because pack hooks would change how they are saved.
"""

import bisect
import contextlib

import torch
from forked import report
from torch.autograd.graph import saved_tensors_hooks

MARKER_BYTES = 1 << 30


class PackedError(Exception):
    """Stops the unpacking of a checkpoint's tensor, which would recompute it."""


def allocations():
    return torch.cuda.memory_stats_as_nested_dict()["allocation"]["all"]["allocated"]


def latest_allocations():
    """The number of the last allocation at each address."""
    events = torch.cuda.memory._snapshot()["device_traces"][0]
    addresses = [event["addr"] for event in events if event["action"] == "alloc"]
    assert len(addresses) == allocations()
    return {address: number for number, address in enumerate(addresses)}


def address_of(tensor, device="cuda"):
    tensor = getattr(tensor, "_local_tensor", tensor)
    if isinstance(tensor, torch.Tensor) and tensor.device.type == device:
        return tensor.untyped_storage().data_ptr()
    return 0


class Blocks(dict):
    """Each address's row. The first claim on an address holds."""

    def __init__(self, device="cuda"):
        self.device = device

    def claim(self, tensor, *categories, **facts):
        if address := address_of(tensor, self.device):
            self.setdefault(address, {"categories": categories, **facts})

    def claim_model(self, named_tensors, optimizer=None):
        for name, tensor in named_tensors:
            module = name.rpartition(".")[0]
            self.claim(tensor, "weights", module_path=module, name=name)
            self.claim(tensor.grad, "gradients", module_path=module)
            for state in optimizer.state.get(tensor, {}).values() if optimizer else ():
                self.claim(state, "optimizer_state", module_path=module)

    def mark_peak(self):
        """Allocates a block so large that the run's peak is now."""
        marker = torch.empty(MARKER_BYTES, dtype=torch.uint8, device=self.device)
        self.claim(marker, "marker")


def named_tensors(model):
    return [*model.named_parameters(), *model.named_buffers()]


class Truth:
    """Must be made before the first allocation on the GPU."""

    def __init__(self):
        torch.cuda.init()
        torch.cuda.memory._record_memory_history(context=None)
        self.model = self.optimizer = None
        self.calls, self.starts, self.callers = [None], [0], [None]
        self.saved, self.walking, self.backwards, self.depth = {}, False, 0, 0
        self.watch_backward()
        self.watch_pack_hooks()

    def watch(self, model, modules=None):
        self.model = model
        for path, module in modules or model.named_modules():
            module.register_forward_pre_hook(lambda *_, path=path: self.enter(path), prepend=True)
            module.register_forward_hook(lambda *_: self.leave(), always_call=True)

    def enter(self, path):
        self.calls.append(path)
        self.note_caller()

    def leave(self):
        self.calls.pop()
        self.note_caller()

    def note_caller(self):
        self.starts.append(allocations())
        self.callers.append(self.calls[-1])

    def note_saved(self, *tensors):
        self.saved.update(dict.fromkeys(map(address_of, tensors), allocations()))

    def walk(self, *outputs):
        """Notes all that the graph behind these tensors has saved."""
        self.walking, seen, nodes = True, {None}, [output.grad_fn for output in outputs]
        while nodes:
            if (node := nodes.pop()) in seen:
                continue
            seen.add(node)
            nodes += [following for following, _ in node.next_functions]
            for name in dir(node):
                if name.startswith("_saved_") or name == "saved_tensors":
                    with contextlib.suppress(PackedError):
                        value = getattr(node, name)
                        values = value if isinstance(value, tuple) else [value]
                        if tensors := [item for item in values if torch.is_tensor(item)]:
                            self.note_saved(*tensors)
        self.walking = False

    def watch_backward(self):
        """A reentrant checkpoint comes here too, with the graph that it has recomputed."""
        original = torch.autograd.backward

        def backward(outputs, *arguments, **options):
            self.walk(*([outputs] if torch.is_tensor(outputs) else outputs))
            self.backwards += self.depth == 0
            self.depth += 1
            original(outputs, *arguments, **options)
            self.depth -= 1

        torch.autograd.backward = backward

    def watch_pack_hooks(self):
        """A non-reentrant checkpoint keeps what it recomputes through hooks of its own."""
        original = saved_tensors_hooks.__init__

        def init(hooks, pack, unpack):
            def noting_pack(tensor):
                self.note_saved(tensor)
                return pack(tensor)

            def guarded_unpack(packed):
                if self.walking:
                    raise PackedError
                return unpack(packed)

            original(hooks, noting_pack, guarded_unpack)

        saved_tensors_hooks.__init__ = init

    def claim_weights(self, blocks):
        blocks.claim_model(named_tensors(self.model), self.optimizer)

    def take(self):
        blocks, numbers = Blocks(), latest_allocations()
        self.claim_weights(blocks)
        for segment in torch.cuda.memory_snapshot():
            for block in segment["blocks"]:
                address = block["address"]
                live = block["state"] == "active_allocated"
                if live and self.saved.get(address, 0) > numbers[address]:
                    module = self.callers[bisect.bisect_right(self.starts, numbers[address]) - 1]
                    row = {"categories": ["activations"], "module_path": module}
                    blocks.setdefault(address, row)
        return blocks

    def take_at_peak(self):
        blocks = self.take()
        blocks.mark_peak()
        report(blocks)

    def in_backward(self, module, action=None, number=2):
        """Acts once, in that backward pass, when the gradient reaches the module's output."""
        actions = [action or self.take_at_peak]

        def reached(_):
            if self.backwards == number and actions:
                actions.pop()()

        def hook(_module, _inputs, output):
            if output.requires_grad:
                output.register_hook(reached)

        module.register_forward_hook(hook)
