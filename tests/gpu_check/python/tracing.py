"""Runs a script of the bundle's, traced or not, and reads its run."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUNDLE = HERE.parent
VRAMTRACE = BUNDLE / "bin/vramtrace"
IS_SIMULATED = os.environ["CHECK_GPU"] == "simgpu"
CANNOT_TELL = 77


def cannot_run(reason):
    print(reason)
    sys.exit(CANNOT_TELL)


def fact(text):
    print(f"fact: {text}", flush=True)


def python():
    """The command for this Python. A wheel finds its own runtime unless another is preloaded."""
    torch = importlib.util.find_spec("torch") if IS_SIMULATED else None
    version = Path(torch.origin).with_name("version.py").read_text() if torch else ""
    if not (major := re.search(r"^cuda\b.*'(\d+)\.", version, re.MULTILINE)):
        is_other = IS_SIMULATED and any(map(importlib.util.find_spec, ("jax", "cupy")))
        return [BUNDLE / "simgpu/with-simgpu", "--framework", "13"] * is_other + [sys.executable]
    return [BUNDLE / "simgpu/with-simgpu", "--torch", major[1], sys.executable]


def execute(*command, env=None, statuses=(0,), stderr=None):
    """Errors go straight to the case's output, so that they are there if it hangs."""
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )
    assert statuses is None or done.returncode in statuses, (
        f"status {done.returncode}, after: {done.stdout[-2000:]}"
    )
    return done


def printed(done):
    """The JSON on a script's last line, below whatever its libraries have said."""
    return json.loads(done.stdout.splitlines()[-1])


def plain(script, *arguments, **options):
    return execute(*python(), HERE / script, *arguments, **options)


def trace(script, *arguments, flags=(), **options):
    return printed(execute(VRAMTRACE, *flags, *python(), HERE / script, *arguments, **options))


def text(*arguments):
    return execute(VRAMTRACE, *arguments).stdout


def view(*arguments):
    return json.loads(text(*arguments, "--json"))


def ledger():
    """Every change to the ledger of the latest run's first process."""
    [file] = Path().glob(f"vramtrace-runs/*/pid{view('summary')['processes'][0]['pid']}.vrt")
    loader = BUNDLE / "libc/ld-linux-x86-64.so.2", "--library-path", BUNDLE / "libc"
    output = execute(*loader, BUNDLE / "libexec/dump_ledger", file).stdout
    return [json.loads(line) for line in output.splitlines()]


def memory(process, layer, device="cuda:0"):
    [row] = [row for row in process["memory"] if (row["device"], row["layer"]) == (device, layer)]
    return row


def line_of(script, label):
    lines = (HERE / script).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"# {label}")]
    return number
