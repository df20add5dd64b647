"""The package's exceptions and warnings."""

from __future__ import annotations

import itertools
import re
import shlex
import sys

_PLAIN_ARGUMENT = re.compile(r"(-[a-z]|--[a-z_-]+)?=?[0-9.e-]{0,5}")


class Error(RuntimeError):
    """vramtrace cannot give the figure that was asked for."""


class NotTracedError(Error):
    """The process is not being traced."""


class InexactWarning(RuntimeWarning):
    """Events were lost, so figures may be off."""


def _command() -> list[str]:
    """The command that started this process, to show in advice."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    if spec is not None:
        program = ["-m", spec.name.removesuffix(".__main__")]
    else:
        program = {"-c": ["-c", "..."], "": []}.get(sys.argv[0], sys.argv[:1])
    # People paste errors into bug reports, so this stops before any argument that may be a secret.
    plain = list(itertools.takewhile(_PLAIN_ARGUMENT.fullmatch, sys.argv[1:]))
    return [sys.executable, *program, *plain, *(["..."] if plain != sys.argv[1:] else [])]


def not_traced() -> NotTracedError:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    command = "jupyter lab" if hasattr(shell, "kernel") else shlex.join(_command())
    first = "Call vramtrace.start() first, or run" if sys.platform == "linux" else "Run"
    return NotTracedError(
        f"this process is not being traced, so there are no figures. {first} it as:\n"
        f"    vramtrace {command}"
    )
