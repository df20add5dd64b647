"""Caches features until the device is full. The line that fails is innocent."""

import torch

weights = torch.randn(1024, 1024, device="cuda")
room, _ = torch.cuda.mem_get_info()
features = [torch.empty(5, 1024, 1024, device="cuda") for _ in range(room // (20 << 20))]
scores = weights.repeat(8, 1)
