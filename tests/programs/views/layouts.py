"""Makes tensors of several layouts, and prints what PyTorch says of each."""

import json

import torch

tensors = [
    torch.empty(3, 5, 7, device="cuda"),
    torch.empty_strided((30, 50), (1, 30), dtype=torch.float16, device="cuda"),
    torch.empty_strided((1, 900), (7, 1), dtype=torch.int64, device="cuda"),
    torch.empty(40, 60, dtype=torch.bfloat16).t().cuda(),
    torch.empty((), dtype=torch.complex64, device="cuda"),
    torch.empty(11, 13, dtype=torch.int8),
]
facts = {
    hex(tensor.data_ptr()): {
        "device": str(tensor.device),
        "shape": tensor.shape,
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "element_bytes": tensor.element_size(),
        "strides": tensor.stride(),
        "contiguous": tensor.is_contiguous(),
    }
    for tensor in tensors
}
print(json.dumps(facts))
