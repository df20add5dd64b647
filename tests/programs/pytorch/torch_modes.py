"""torch_modes.py default|expandable|async|uncached [MODEL]: a language model in that mode.

It loads the model with torch.load, trains it on pinned input, and runs it as a CUDA graph and under
torch.compile. MODEL is a name on the Hugging Face hub; without it, a small one is made. It prints
checkpoints as torch_training.py does.
"""

import io
import json
import os
import sys

MODE = sys.argv[1]
os.environ |= {
    "default": {},
    "expandable": {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
    "async": {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    "uncached": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
}[MODE]

import torch  # noqa: E402
from torch import nn  # noqa: E402
from torch_training import after_each_statement  # noqa: E402


class Logits(nn.Module):
    def __init__(self, name):
        super().__init__()
        from transformers import AutoModelForCausalLM

        self.model = AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits  # hub model


def small_model():
    layer = nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
    return nn.Sequential(nn.Embedding(1000, 64), layer, nn.Linear(64, 1000))


def capture(model, tokens):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = model(tokens)  # captured
    return graph, logits


def exercise(model, saved):
    weights = torch.load(saved, map_location="cuda")  # load
    model.load_state_dict(weights, assign=True)
    del weights
    model.cuda()
    batch = torch.randint(1000, (2, 24)).pin_memory()  # pin
    staging = torch.empty(300, 7, dtype=torch.float16, pin_memory=True)  # pinned
    del staging  # unpin
    staging = torch.empty(301, 7, dtype=torch.float16, pin_memory=True)  # pinned again
    tokens = batch.to("cuda", non_blocking=True)  # copy
    second = torch.ones(5, 9, device=torch.cuda.device_count() - 1)  # last device
    loss = model(tokens).square().mean()  # forward
    loss.backward()  # backward
    model.zero_grad()
    del loss, staging, second
    torch.cuda.empty_cache()
    model.eval().requires_grad_(False)
    if MODE != "uncached":
        graph, logits = capture(model, tokens)
        graph.replay()  # replay
        graph.replay()
        del graph, logits
    compiled = torch.compile(model, backend=os.environ.get("COMPILE_BACKEND", "aot_eager"))
    logits = compiled(tokens)  # compiled
    del logits


def more_figures():
    free, total = torch.cuda.mem_get_info(0)
    host = torch.cuda.host_memory_stats() if hasattr(torch.cuda, "host_memory_stats") else {}
    return {"device_used": total - free, "host": {k: v for k, v in host.items() if "_bytes.c" in k}}


if __name__ == "__main__":
    language_model = Logits(sys.argv[2]) if len(sys.argv) > 2 else small_model()
    file = io.BytesIO()
    torch.save(language_model.state_dict(), file)
    file.seek(0)
    torch.cuda.init()
    json.dump(after_each_statement(exercise, language_model, file, note=more_figures), sys.stdout)
