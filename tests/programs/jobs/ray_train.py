"""ray_train.py [NAME[=VALUE]]...: Ray Train with two workers, of which the second leaks.

It starts a cluster of its own. Given variables for the workers, it joins RAY_ADDRESS instead.
"""

import os
import sys

import ray
import torch
from ray.train import RunConfig, ScalingConfig
from ray.train.torch import TorchConfig, TorchTrainer

history = []


def train():
    rank = ray.train.get_context().get_world_rank()
    model = torch.nn.Linear(512, 512).to(f"cuda:{rank}")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(30):
        output = model(torch.empty(512, 512, device=f"cuda:{rank}"))
        output.sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if rank == 1:
            history.append(output.detach().clone())  # The guilty line.


if len(sys.argv) > 1:
    settings = (word.partition("=") for word in sys.argv[1:])
    variables = {name: value or os.environ[name] for name, _, value in settings}
    ray.init(address=os.environ["RAY_ADDRESS"], runtime_env={"env_vars": variables})
else:
    ray.init(
        num_cpus=4,
        num_gpus=0,
        include_dashboard=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
    )
TorchTrainer(
    train,
    torch_config=TorchConfig(backend="gloo"),
    scaling_config=ScalingConfig(num_workers=2),
    run_config=RunConfig(storage_path=os.path.abspath("results")),
).fit()
