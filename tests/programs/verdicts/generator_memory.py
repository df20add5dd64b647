"""How generated programs spell allocations and models. Sizes are in KiB: rows of 256 floats."""

import contextlib


class Source:
    """Python text that is written from top to bottom."""

    def __init__(self):
        self.lines, self.depth = [], 0

    def add(self, *texts):
        for text in texts:
            self.lines += [("    " * self.depth + line).rstrip() for line in text.split("\n")]

    @contextlib.contextmanager
    def block(self, header, when=True):
        """Indents under the header. If `when` is false, there is neither header nor indent."""
        if when:
            self.add(f"{header}:")
        self.depth += bool(when)
        yield
        self.depth -= bool(when)

    def line_of(self, ending):
        return next((n for n, line in enumerate(self.lines, 1) if line.endswith(ending)), None)


class Native:
    """cudaMalloc and cudaFree, with nothing freed unless the program says so."""

    PRELUDE = """\
from ctypes import CDLL, byref, c_size_t, c_void_p

runtime = CDLL("libcudart.so.13")
cudaMalloc, cudaFree = runtime.cudaMalloc, runtime.cudaFree
cudaMalloc.argtypes = c_void_p, c_size_t

class Buffer(c_void_p):
    def __init__(self, rows):
        self.size = rows * 1024

def held(buffers):
    return sum(buffer.size for buffer in buffers)
"""

    def __init__(self, source, plan):
        self.source, self.plan = source, plan

    def allocate(self, name, rows, comment=""):
        self.source.add(f"cudaMalloc(byref({name} := Buffer({rows})), {name}.size){comment}")

    def free(self, name):
        self.source.add(f"cudaFree({name})")

    let_go = discard = free

    def clear(self, name):
        self.source.add(f"while {name}:", f"    cudaFree({name}.pop())")

    def extend(self, rows, comment):
        self.allocate("longer", f"held(kept) // 1024 + {rows}", comment)
        self.clear("kept")
        self.source.add("kept.append(longer)")

    def build_model(self):
        self.source.add("weights = []")
        with self.source.block(f"for _ in range({self.plan.layers})"):
            self.allocate("weight", 256)
            self.source.add("weights.append(weight)")

    def drop_model(self):
        self.clear("weights")

    def run_model(self, training, each_layer):
        """Consumes `x`."""
        saves = training and self.plan.backward
        if saves:
            self.source.add("saved = []")
        with self.source.block("for weight in weights"):
            self.allocate("y", "x.size // 1024")
            each_layer()
            self.source.add("saved.append(x)" if saves else "cudaFree(x)", "x = y")
        if saves:
            with self.source.block("while saved"):
                self.allocate("gradient", "x.size // 1024")
                self.source.add("cudaFree(saved.pop())", "cudaFree(x)", "x = gradient")
        self.free("x")


class Tensors:
    """PyTorch with bare tensors for weights."""

    PRELUDE = """\
import torch

def held(tensors):
    sizes = {
        block["address"]: block["size"]
        for segment in torch.cuda.memory_snapshot()
        for block in segment["blocks"]
    }
    return sum(sizes[tensor.data_ptr()] for tensor in tensors)
"""

    def __init__(self, source, plan):
        self.source, self.plan = source, plan

    def allocate(self, name, rows, comment=""):
        self.source.add(f'{name} = torch.empty({rows}, 256, device="cuda"){comment}')

    def free(self, name):
        self.source.add(f"del {name}")

    def let_go(self, name):
        """Leaves the tensor to die when its name is next assigned, as most scripts do."""

    def discard(self, expression):
        self.source.add(expression)

    def clear(self, name):
        self.source.add(f"{name}.clear()")

    def extend(self, rows, comment):
        self.allocate("piece", rows)
        self.source.add(f"kept[:] = [torch.cat([*kept, piece])]{comment}")

    def build_model(self):
        self.source.add("weights = []")
        with self.source.block(f"for _ in range({self.plan.layers})"):
            self.allocate("weight", 256)
            self.source.add(f"weights.append(weight.requires_grad_({self.plan.backward}))")

    def drop_model(self):
        self.source.add("weights = weight = model = optimizer = loss = x = None", "gc.collect()")

    def forward(self, each_layer):
        with self.source.block("for weight in weights"):
            self.source.add("x = torch.relu(x @ weight)")
            each_layer()

    def run_model(self, training, each_layer):
        """Consumes `x`."""
        learns = training and self.plan.backward
        with self.source.block("with torch.no_grad()", when=not learns):
            self.forward(each_layer)
        if not learns:
            return
        self.source.add("loss = x.sum()", "loss.backward()")
        if self.plan.signal != "optimizer":
            with self.source.block("for weight in weights"):
                self.source.add("weight.data.add_(weight.grad, alpha=-0.1)", "weight.grad = None")


class Module(Tensors):
    """PyTorch with an nn.Module."""

    def build_model(self):
        layer = "torch.nn.Sequential(torch.nn.Linear(256, 256, device='cuda'), torch.nn.ReLU())"
        self.source.add(
            f"model = torch.nn.Sequential(*({layer} for _ in range({self.plan.layers})))",
            "weights = list(model.parameters())",
        )

    def forward(self, each_layer):
        self.source.add("x = model(x)")


MEMORIES = {"native": Native, "tensors": Tensors, "module": Module}
