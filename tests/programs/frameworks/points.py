"""Marks a point of a program, and prints what the framework's own counters say there."""

import json
import time

import vramtrace


def point(name, counters):
    vramtrace.mark(name)
    print(json.dumps({"point": name, "counters": counters}), flush=True)


def settled(read):
    """Callbacks on other threads free blocks, so this waits until the figures hold still."""
    before = None
    while (now := read()) != before:
        before = now
        time.sleep(0.2)
    return now
