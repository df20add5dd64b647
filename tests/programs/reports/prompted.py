"""For each number on its input, leaks that many blocks among some churn, and says so.

After -1 it goes on until its input ends.
"""

import select
import sys

from tinygpu import give, take

MIB = 1 << 20
weights = take(64 * MIB)  # The weights.
kept = []
for line in sys.stdin:
    left = int(line)
    while left != 0 and not select.select([sys.stdin], [], [], 0.02)[0]:
        give(take(8 * MIB))  # The churn.
        kept.append(take(4096))  # The leak.
        left -= 1
    print("done", flush=True)
