"""Runs each argument as a cell of a real Jupyter kernel, and prints what they show."""

import sys

from jupyter_client.manager import start_new_kernel


def show(message):
    content = message["content"]
    if page := content.get("data", {}).get("text/html"):
        with open("outputs.html", "a", encoding="utf-8") as file:
            file.write(page)
    print(content.get("data", {}).get("text/plain") or content.get("evalue") or "")


manager, kernel = start_new_kernel()
try:
    for cell in sys.argv[1:]:
        kernel.execute_interactive(cell, output_hook=show, timeout=300)
finally:
    # As Jupyter does, it lets the kernel clean up and exit.
    kernel.stop_channels()
    manager.shutdown_wait_time = 120
    manager.shutdown_kernel()
