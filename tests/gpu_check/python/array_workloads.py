"""array_workloads.py cupy|jax: keeps two arrays, and prints their shapes and what is in use."""

import json
import sys
import time

CANNOT_TELL = 77
kept = {}


def cupy():
    import cupy

    if not cupy.cuda.is_available():
        sys.exit(CANNOT_TELL)
    kept["cupy made"] = made = cupy.ones((1024, 4096), cupy.float32)  # cupy made
    kept["cupy computed"] = cupy.tanh(made)  # cupy computed
    cupy.cuda.Device().synchronize()
    return cupy.get_default_memory_pool().used_bytes()


def jax():
    import jax

    if jax.default_backend() != "gpu":
        sys.exit(CANNOT_TELL)
    kept["jax made"] = made = jax.numpy.ones((1024, 4096)).block_until_ready()  # jax made
    function = jax.jit(lambda values: jax.numpy.tanh(values) + 1)
    kept["jax computed"] = function(made).block_until_ready()  # jax computed
    time.sleep(1)  # Other threads free what the calls needed.
    return jax.devices()[0].memory_stats()["bytes_in_use"]


in_use = globals()[sys.argv[1]]()
print(json.dumps({"in use": in_use} | {label: array.shape for label, array in kept.items()}))
