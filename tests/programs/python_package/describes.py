import dataclasses
import json

import numpy
import torch
import vramtrace

weights = torch.empty(256, 1024, dtype=torch.float16, device="cuda")  # weights
array = numpy.arange(12.0).reshape(3, 4)
copy = torch.tensor(array)  # copy
rows = vramtrace.describe(
    weights,
    weights[128:].t(),
    array[::-1, 1:],
    torch.as_tensor(array),
    copy,
    copy.numpy()[1:],
    array.tolist(),
    torch.empty(0),
    copy.to_sparse(),
    torch.empty(4, device="meta"),
)
assert (rows[0].address, rows[1].address) == (weights.data_ptr(), weights[128:].data_ptr())
print(json.dumps([dataclasses.asdict(row) for row in rows]))
print(rows)
