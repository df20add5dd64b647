"""late_rank.py RANK [early] [runs-out]: a worker that learns its rank late, and has a child.

With `early`, it has recorded something on the CPU by then. Under Ray it ends as Ray's workers do.
"""

import ctypes
import os
import sys

cuda = ctypes.CDLL("libcudart.so.12")
if "early" in sys.argv:
    ctypes.CDLL(None).vramtrace_python_mark(b"imported")
os.environ["RANK"] = sys.argv[1]
if os.fork() == 0:
    ctypes.CDLL(None).vramtrace_python_mark(b"loading")
    os._exit(0)
os.wait()
size = ctypes.c_size_t((1 + int(sys.argv[1])) << 20)
if "runs-out" in sys.argv:
    assert cuda.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 40)) != 0
assert cuda.cudaMalloc(ctypes.byref(ctypes.c_void_p()), size) == 0
if "RAY_JOB_ID" in os.environ:
    os._exit(1)
