"""jax_client.py CASE"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from points import point, settled

history = []


def counters():
    return {f"cuda:{it.id}": {"used": it.memory_stats()["bytes_in_use"]} for it in jax.devices()}


@jax.jit
def step(values):
    return jnp.tanh(values) + 1, values.T * 2


def exact():
    first, second = jax.devices()
    matrix = jax.device_put(np.ones((1000, 300), np.float32), first)  # put
    matrix.block_until_ready()
    point("put", settled(counters))
    history.append(jax.block_until_ready(step(matrix)))  # jit
    history.append(jax.device_put(matrix, second).block_until_ready())  # copy
    point("computed", settled(counters))
    mesh = jax.sharding.Mesh(np.array([first, second]), ["rows"])
    by_rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("rows"))
    spread = jax.device_put(np.ones((2048, 64), np.int32), by_rows)  # shard
    history.append(jax.jit(lambda it: (it * 2).astype(jnp.bfloat16))(spread))  # workers
    jax.block_until_ready(history)
    point("sharded", settled(counters))
    history.clear()
    del spread
    point("freed", settled(counters))


def leak():
    state = jnp.ones((512, 512))
    for _ in range(30):
        state, extra = step(state)  # leak
        history.append(extra.block_until_ready())


def runs_out():
    history.append(jnp.zeros(1 << 20).block_until_ready())
    jnp.zeros((13, 1 << 28)).block_until_ready()  # runs out


globals()[sys.argv[1]]()
