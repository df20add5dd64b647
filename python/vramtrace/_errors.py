from __future__ import annotations

import shlex
import sys


class Error(RuntimeError):
    """A figure cannot be had."""


class NotTracedError(Error):
    """The process does not run under vramtrace."""


class InexactWarning(RuntimeWarning):
    """Events were lost, so figures may be off."""


def _command() -> list[str]:
    if sys.version_info >= (3, 10):
        return sys.orig_argv
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    if spec is not None:
        return [sys.executable, "-m", spec.name.removesuffix(".__main__"), *sys.argv[1:]]
    if sys.argv[0] == "-c":
        return [sys.executable, "-c", "...", *sys.argv[1:]]
    return [sys.executable, *(sys.argv if sys.argv[0] else [])]


def not_traced() -> NotTracedError:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        advice = "Start the server that starts this kernel as:\n    vramtrace jupyter lab"
    else:
        advice = f"Run it as:\n    vramtrace {shlex.join(_command())}"
    return NotTracedError(f"this process is not being traced, so there are no figures. {advice}")
