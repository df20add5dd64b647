"""job.py STEPS [EXTRA]: a loop that leaks, with one short spike, marks and regions."""

import sys

import vramtrace
from tinygpu import give, take

MIB = 1 << 20
steps = int(sys.argv[1])
kept = []


def step(number):
    scratch = take(4 * MIB)  # The scratch.
    kept.append(take(1024))  # The leak.
    give(scratch)
    if number == steps // 3:
        give(take(100 * MIB))  # The spike.


weights = take(16 * MIB)  # The weights.
for extra in sys.argv[2:]:
    kept.append(take(int(extra) * MIB))  # The extra.
vramtrace.mark("loaded")
with vramtrace.region("training"):
    for number in range(steps):
        with vramtrace.region(f"step {number}"):
            step(number)
