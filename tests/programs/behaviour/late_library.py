"""Allocates through ctypes, and only then loads a library that needs a newer libstdc++."""

import ctypes
import sys

runtime = ctypes.CDLL("libcudart.so.12")
print("allocates cuda:0 3", sys._getframe().f_lineno + 1, __file__)
assert runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), 3) == 0
print(ctypes.CDLL(sys.argv[1]).Release())
