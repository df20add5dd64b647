"""Starts tracing first, and then loads PyTorch and starts children."""

import json
import os
import subprocess
import sys

import vramtrace

assert not vramtrace.is_active()
assert not os.path.exists("runs")
run = vramtrace.start("runs")

from training import Training, figures  # noqa: E402

Training().step()
ALLOCATE = "import ctypes as c; c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), {})"
subprocess.run([sys.executable, "-c", ALLOCATE.format(1000)], check=True, cwd="/")
assert os.system(f'{sys.executable} -c "{ALLOCATE.format(2000)}"') == 0
print(json.dumps({"run": str(run), "figures": figures()}))
