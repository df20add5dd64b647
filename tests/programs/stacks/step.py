"""A script for reloads.py."""

import ctypes

malloc = ctypes.CDLL("libcudart.so.12").cudaMalloc


def early(size):
    malloc(ctypes.byref(ctypes.c_void_p()), size)  # early


def late(size):
    malloc(ctypes.byref(ctypes.c_void_p()), size)  # late
