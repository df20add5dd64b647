"""Runs each case of the command line in a process of its own, so that imports are paid once.

A case is a function's name and its arguments, joined by "-". The output is JSON: each case's pid
and status. A case's result is in the file result-PID.json.
"""

import gc
import json
import os
import sys
import traceback
from pathlib import Path

import torch
import torch._dynamo  # An optimizer imports this when it is first made, which takes seconds.

OUT_OF_MEMORY = 3


def report(result):
    Path(f"result-{os.getpid()}.json").write_text(json.dumps(result))


def run(case, arguments):
    os.dup2(2, 1)  # The libraries' progress would spoil the JSON.
    try:
        case(*(int(word) if word.isdigit() else word for word in arguments))
    except torch.OutOfMemoryError:
        os._exit(OUT_OF_MEMORY)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main(cases):
    torch.set_num_threads(1)
    gc.freeze()  # Or each child's collections would copy the whole heap.
    ends = {}
    for name in sys.argv[1:]:
        case, *arguments = name.split("-")
        if not (pid := os.fork()):
            run(cases[case], arguments)
        ends[name] = {"pid": pid, "status": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])}
    print(json.dumps(ends))
