"""Generates a long function, with lines of every form that a table of lines has, and runs its two
halves in the wrong order. Prints Python's own line for each size that it allocates."""

import ctypes
import functools
import json
import random
import sys

runtime = ctypes.CDLL("libcudart.so.12")
take = functools.partial(runtime.cudaMalloc, ctypes.byref(ctypes.c_void_p()))
lines = {}


def seen(size):
    lines[size] = sys._getframe(1).f_lineno
    return size


FORMS = [
    "take(seen({}))",
    "take(seen({}))" + "\n" * 200,
    "x = (turn,\n\n turn, take(seen({})),\n turn)",
    "x = [" + "turn, " * 150 + "take(seen({}))]",
    "try: take(seen({}))\n            finally: pass",
]
random.seed(1)
source = "def generated():\n    for turn in (1, 0):\n"
for half in range(2):
    source += f"        if turn == {half}:\n"
    for size in range(1 + 1500 * half, 1501 + 1500 * half):
        [form] = random.choices(FORMS, [20, 1, 4, 1, 2])
        source += f"            {form.format(size)}\n"
exec(compile(source, "/generated/forward.py", "exec"))
globals()["generated"]()
json.dump(lines, sys.stdout)
