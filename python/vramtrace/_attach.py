"""`vramtrace attach`, which runs this file with the target's own Python.

The target runs a script that sys.remote_exec names to it, and answers in a file. A request cannot
be withdrawn, and Python complains if the script has gone. So whoever first removes a token decides:
if that is this side, the script only tidies up.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

_SECONDS_TO_BEGIN = 10
_SECONDS_TO_FINISH = 120

# The main thread may be anywhere: under a lock, in an import, or in a compiled function. So the
# work is done on a thread of its own. The package gets a name that no installed copy has.
_WORK = """
import importlib.util, os, shutil, sys
try:
    os.remove(folder + "/token")
except OSError:
    shutil.rmtree(folder, ignore_errors=True)
    raise SystemExit
try:
    name = "_vramtrace_attached"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, package + "/__init__.py")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    answer = "+" + os.fspath(sys.modules[name]._start.start_with(shim, out))
except Exception as error:
    answer = "-" + str(error)
try:
    with open(folder + "/part", "wb") as file:
        file.write(os.fsencode(answer))
    os.rename(folder + "/part", folder + "/answer")
except OSError:
    pass
"""


def _fail(message: str) -> NoReturn:
    print(f"vramtrace: {message}", file=sys.stderr)
    sys.exit(2)


def _is_running(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    return False


def _wait(pid: int, seconds: int, file: Path, to_exist: bool) -> bool:
    deadline = time.monotonic() + seconds
    while file.exists() != to_exist and _is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.01)
    return file.exists() == to_exist


def _withdraw(token: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        token.unlink()
        return True
    return False


def _prepare(folder: Path, pid: int, shim: str, out: str) -> None:
    package = os.path.dirname(os.path.abspath(__file__))
    names = {"folder": str(folder), "package": package, "shim": shim, "out": out}
    (folder / "script.py").write_text(
        f"import _thread\n_thread.start_new_thread(exec, ({_WORK!a}, {names!a}))\n"
    )
    (folder / "token").touch()
    owner = os.stat(f"/proc/{pid}")
    if owner.st_uid != os.geteuid():
        for path in (*folder.iterdir(), folder):
            os.chown(path, owner.st_uid, owner.st_gid)
    for needed in (str(folder), package, shim):
        if not os.path.exists(f"/proc/{pid}/root{needed}"):
            _fail(f"process {pid} cannot see {needed}. Run attach in its container")


def _ask(folder: Path, pid: int, shim: str, out: str) -> None:
    try:
        _prepare(folder, pid, shim, out)
        vars(sys)["remote_exec"](pid, folder / "script.py")
    except PermissionError:
        _fail(
            f"the system does not let you attach to process {pid}. That takes the right to trace"
            " it: try sudo, or in a container the capability SYS_PTRACE"
        )
    except (OSError, RuntimeError) as error:
        _fail(f"cannot attach to process {pid}: {error}")


def attach(pid: int, shim: str, out: str) -> str:
    folder = Path(tempfile.mkdtemp(prefix="vramtrace-attach-"))
    is_pending = False
    try:
        _ask(folder, pid, shim, out)
        try:
            _wait(pid, _SECONDS_TO_BEGIN, folder / "token", to_exist=False)
        finally:
            is_pending = _withdraw(folder / "token") and _is_running(pid)
        if is_pending:
            _fail(
                f"process {pid} did not answer in {_SECONDS_TO_BEGIN} s, and goes on untraced. Its"
                " main thread is stopped, asleep or in a long native call"
            )
        if not _wait(pid, _SECONDS_TO_FINISH, folder / "answer", to_exist=True):
            state = "has not finished starting to trace" if _is_running(pid) else "has ended"
            _fail(f"process {pid} {state}")
        answer = os.fsdecode((folder / "answer").read_bytes())
    finally:
        if not is_pending:
            shutil.rmtree(folder, ignore_errors=True)
    if answer.startswith("-"):
        _fail(f"process {pid} could not start tracing: {answer[1:]}")
    return answer[1:]


if __name__ == "__main__":
    try:
        run = attach(int(sys.argv[1]), *sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"vramtrace: tracing process {sys.argv[1]}", file=sys.stderr)
    print(f"next: vramtrace top | summary | leaks {shlex.quote(run)}", file=sys.stderr)
    sys.stdout.buffer.write(os.fsencode(run) + b"\n")
