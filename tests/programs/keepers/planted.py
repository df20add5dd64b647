"""planted.py DEVICE: keeps a tensor in each way that there is, runs out of memory, and is killed.

It prints each tensor's address, and whatever it noticed of the walk. It needs no NumPy.
"""

import collections
import ctypes
import functools
import gc
import json
import os
import signal
import struct
import sys
import threading

import torch

DEVICE = sys.argv[1]
EXTENSION_NAME = ctypes.create_string_buffer(b"other.Extension")
addresses, noticed = {}, []


def new(name, **options):
    tensor = torch.zeros(4096, device=DEVICE, **options)
    addresses[name] = tensor.data_ptr()
    return tensor


def saving(name):
    """A result whose graph alone has the tensor."""
    return (torch.zeros(4096, device=DEVICE, requires_grad=True) * new(name)).sum()


class Plain:
    shared = [new("class")]  # noqa: RUF012

    def __init__(self, name):
        self.first, self.tensor = 1, new(name)


class Slotted:
    __slots__ = ("other", "tensor")


class Watchful:
    """Notices whatever a walk in Python would do to it."""

    def __getattribute__(self, name):
        noticed.append(name)
        return object.__getattribute__(self, name)

    def __hash__(self):
        noticed.append("hash")
        return 0


class Subclass(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        noticed.append(function.__name__)
        return super().__torch_function__(function, types, args, kwargs)


class Custom(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        ctx.save_for_backward(new("custom saved"))
        ctx.extra = new("custom attribute")
        return values + 1


@functools.cache
def cached(name):
    return new(name)


def with_default(memo={"key": new("default")}):  # noqa: B006, B008
    return memo


def make_hook():
    outputs = [new("hook")]
    return lambda *_: outputs


def make_extension_object():
    """Of a type that is not CPython's, whose function to list its references must not be called."""
    traverse_slot, is_tracked = 71, 1 << 14
    abort = ctypes.cast(ctypes.CDLL(None).abort, ctypes.c_void_p).value
    slots = ctypes.create_string_buffer(struct.pack("iPiP", traverse_slot, abort, 0, 0))
    name = ctypes.addressof(EXTENSION_NAME)
    make = ctypes.pythonapi.PyType_FromSpec
    make.restype = ctypes.py_object
    return make(struct.pack("PiiIP", name, 16, 0, is_tracked, ctypes.addressof(slots)))()


def generate(name):
    batch = new(name)
    yield
    return batch


def fail():
    _held = new("exception")
    raise ValueError


def make_garbage():
    node = Plain("garbage")
    node.me = node


def wait(ready):
    _of_thread = [new("thread")]
    ready.set()
    threading.Event().wait()


def run_out():
    try:
        torch.empty(1 << 48, device=DEVICE)
    except RuntimeError:
        return


gc.disable()
variable = new("global")
履歴 = [new("not ascii")]  # noqa: PLC2401
nested = {"hunter2-is-data": ([new("nested")],)}
queue, members = collections.deque([new("deque")]), {new("set")}
plain, opened, slotted, watchful = Plain("attribute"), Plain("in dict"), Slotted(), Watchful()
vars(opened)
slotted.tensor, watchful.tensor = new("slot"), new("watchful")
subclass = new("subclass").as_subclass(Subclass)
variable.note = new("on a tensor")
model = torch.nn.Sequential(torch.nn.Linear(64, 64, device=DEVICE))
optimizer_like = [[model[0].weight]]
model[0].weight.grad = torch.zeros(64, 64, device=DEVICE)
addresses |= {"weight": model[0].weight.data_ptr(), "gradient": model[0].weight.grad.data_ptr()}
model[0].register_forward_hook(make_hook())
cached("cache")
batches, threading.task = generate("generator"), generate("a library's task")
next(batches)
next(threading.task)
extension = make_extension_object()
storage, firsts = new("storage").untyped_storage(), [new("view")[:8]]
total, grad_fn = saving("graph") + 1, saving("grad_fn").grad_fn
custom = Custom.apply(torch.zeros(1, device=DEVICE, requires_grad=True))
indexed = torch.zeros(8, device=DEVICE, requires_grad=True)[new("index", dtype=torch.long)]
errors = []
try:
    fail()
except ValueError as error:
    errors.append(error)
capsule = torch.utils.dlpack.to_dlpack(new("native"))
make_garbage()
# A walk stops early if it has found all but a few blocks.
more_capsules = [torch.utils.dlpack.to_dlpack(torch.zeros(1, device=DEVICE)) for _ in range(16)]


def main():
    _local = [new("local")]
    ready = threading.Event()
    threading.Thread(target=wait, args=(ready,), daemon=True).start()
    ready.wait()
    noticed.clear()
    references = sys.getrefcount(variable), sys.getrefcount(plain), sys.getrefcount(nested)
    signal.signal(signal.SIGCHLD, lambda *_: noticed.append("SIGCHLD"))
    sys.addaudithook(lambda event, _: noticed.append(event))
    _ = [new("unfinished"), run_out()]
    if references != (sys.getrefcount(variable), sys.getrefcount(plain), sys.getrefcount(nested)):
        noticed.append("references")
    print(json.dumps({"addresses": addresses, "noticed": list(noticed)}), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


main()
