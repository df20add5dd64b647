"""takes_what_it_is_told.py LIBRARY FUNCTION: allocates as many bytes as each line of input says."""

import ctypes
import sys

allocate = getattr(ctypes.CDLL(sys.argv[1]), sys.argv[2])
for line in sys.stdin:
    allocate(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(int(line)), 1)
    print("done", flush=True)
