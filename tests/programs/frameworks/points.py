"""Marks a point of a program, and prints what the framework's own counters say there."""

import json

import vramtrace


def point(name, counters):
    vramtrace.mark(name)
    print(json.dumps({"point": name, "counters": counters}), flush=True)
