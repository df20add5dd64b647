"""One tensor fact to a line. The tests find the lines by the labels in their comments."""

import contextlib
import json
import threading
import warnings

import torch
from torch.utils.checkpoint import checkpoint

warnings.simplefilter("ignore")

batch = torch.randn(30, 3, 512, 512, device="cuda")  # batch
view = batch[:15]
half = torch.randn(40, 3, 512, 512, device="cuda").half()  # temporary
del batch, view  # del
grown = torch.empty(0, dtype=torch.int16, device="cuda:1").resize_(3, 5)  # resize
strided = torch.empty_strided((2, 3), (1, 2), dtype=torch.float64, device="cuda")  # strided
scalar = torch.zeros((), device="cuda")  # scalar
on_host = torch.ones(256, 1024)  # cpu
on_host.share_memory_()  # shared
with contextlib.suppress(RuntimeError):
    torch.empty(-1, 4, device="cuda")
with contextlib.suppress(torch.OutOfMemoryError):
    torch.empty(1 << 40, dtype=torch.uint8, device="cuda")  # too large
with contextlib.suppress(RuntimeError):
    torch.empty(1 << 60, dtype=torch.uint8)  # too large for the cpu
raw = torch.UntypedStorage(4096, device="cuda")  # storage
raw.resize_(8192)  # resized storage
square = torch.ones(512, 1024, device="cuda")
product = square @ torch.ones(1024, 1024, device="cuda")  # matmul

dtypes = sorted({str(value) for value in vars(torch).values() if isinstance(value, torch.dtype)})
made = []
for count, name in enumerate(dtypes, 1):
    if not name.startswith("torch.q"):
        kept = torch.empty(count, 17, dtype=getattr(torch, name[6:]), device="cuda")  # dtypes
        made.append([[count, 17], name[6:]])


class Custom(torch.autograd.Function):
    @staticmethod
    def forward(_context, value):
        return value.clone()

    @staticmethod
    def backward(_context, gradient):
        torch.empty(19, 23, device="cuda")  # custom backward
        return gradient


def first_backward():
    for _ in range(100):
        torch.ones(29, 3, device="cuda", requires_grad=True).exp().sum().backward()  # first


def second_backward():
    for _ in range(100):
        torch.ones(31, 3, device="cuda", requires_grad=True).exp().sum().backward()  # second


leaf = torch.ones(37, 3, device="cuda", requires_grad=True)
loss = checkpoint(torch.exp, Custom.apply(leaf), use_reentrant=True).sum()
loss.backward()  # nested

threads = [threading.Thread(target=first_backward), threading.Thread(target=second_backward)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

loader = torch.utils.data.DataLoader(range(8), batch_size=2, num_workers=2)
total = sum(int(numbers.sum()) for numbers in loader)
print(json.dumps({"dtypes": made, "total": total, "allocated": torch.cuda.memory_allocated()}))
