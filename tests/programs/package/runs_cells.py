"""Runs each argument as a cell of a real Jupyter kernel, and prints what they show."""

import sys

from jupyter_client.manager import run_kernel


def show(message):
    content = message["content"]
    print(content.get("data", {}).get("text/plain") or content.get("evalue") or "")


with run_kernel() as kernel:
    for cell in sys.argv[1:]:
        kernel.execute_interactive(cell, output_hook=show, timeout=300)
