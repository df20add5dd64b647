"""Obeys "load SCRIPT" and "FUNCTION BYTES" from standard input, as reloads.cc does."""

import runpy
import sys

for command in sys.stdin:
    verb, argument = command.split()
    if verb == "load":
        functions = runpy.run_path(argument)
    else:
        functions[verb.lower()](int(argument))
    print("done", flush=True)
