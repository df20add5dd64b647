"""array_workloads.py cupy|jax: keeps two arrays, and prints the bytes of each under its label."""

import json
import sys

CANNOT_TELL = 77


def cupy():
    import cupy

    if not cupy.cuda.is_available():
        sys.exit(CANNOT_TELL)
    made = cupy.ones((1024, 4096), cupy.float32)  # cupy made
    computed = cupy.tanh(made)  # cupy computed
    cupy.cuda.Device().synchronize()
    return {"cupy made": made.nbytes, "cupy computed": computed.nbytes}


def jax():
    import jax

    if jax.default_backend() != "gpu":
        sys.exit(CANNOT_TELL)
    made = jax.numpy.ones((1024, 4096)).block_until_ready()  # jax made
    function = jax.jit(lambda values: jax.numpy.tanh(values) + 1)
    computed = function(made).block_until_ready()  # jax computed
    return {"jax made": made.nbytes, "jax computed": computed.nbytes}


print(json.dumps(globals()[sys.argv[1]]()))
