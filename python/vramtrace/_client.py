"""Gets figures from the analyzer, a `vramtrace --serve` process that follows this process's trace.

Questions and answers are lines of JSON on a socket. With each question, a numbered mark goes into
the trace. The analyzer reads up to that mark before it answers, so the answer is exact for the
moment of the call.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import socket
import subprocess
import threading
import warnings
from typing import Any

from . import _shim, _torch
from ._errors import Error, InexactWarning

# Gives a unique number to each region, tracker and question.
new_number = itertools.count(1).__next__

# The numbers of trackers that have been garbage-collected. The next question passes them on, so
# that the analyzer can drop their state.
forgotten: list[int] = []

_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


class _Connection:
    def __init__(self) -> None:
        command, trace = _shim.command_and_trace()
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)
        self._identity = self._identify()
        self._unread = b""
        # The command forks and returns, so the analyzer is not a child that the program could find
        # itself waiting for.
        with theirs:
            try:
                subprocess.run(
                    [command, b"--serve", trace],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    start_new_session=True,
                    check=False,
                )
            except OSError as error:
                self.close()
                raise Error(f"cannot start {os.fsdecode(command)}: {error.strerror}") from error

    def _identify(self) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            status = os.fstat(self._socket.fileno())
            return status.st_dev, status.st_ino
        return None

    def is_open(self) -> bool:
        """Whether the descriptor is still this socket.

        A program may close every descriptor, and then open a file that gets the same number.
        """
        return self._identify() == self._identity

    def close(self) -> None:
        if self.is_open():
            self._socket.close()
        else:
            self._socket.detach()

    def exchange(self, question: dict[str, Any]) -> dict[str, Any]:
        self._socket.sendall(json.dumps(question).encode() + b"\n", _NO_SIGPIPE)
        # If Ctrl-C interrupted earlier questions, their answers come first, and are skipped.
        start = b'{"mark":%d,' % question["mark"]
        while True:
            line, ended, rest = self._unread.partition(b"\n")
            if ended:
                self._unread = rest
                if line.startswith(start):
                    answer: dict[str, Any] = json.loads(line)
                    return answer
            elif more := self._socket.recv(1 << 18):
                self._unread += more
            else:
                raise ConnectionResetError


class _Client:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._asking = False
        self._connection: _Connection | None = None

    def disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            if self._asking:
                raise Error("a signal handler or finalizer cannot ask while its thread is asking")
            try:
                self._asking = True
                return self._exchange(question)
            finally:
                self._asking = False

    def _exchange(self, question: dict[str, Any]) -> dict[str, Any]:
        if self._connection is None or not self._connection.is_open():
            self.disconnect()
            self._connection = _Connection()
        question["forget"] = [forgotten.pop() for _ in range(len(forgotten))]
        question["mark"] = new_number()
        _shim.milestone(question["mark"])
        try:
            return self._connection.exchange(question)
        except ConnectionError as error:
            self.disconnect()
            raise Error("the vramtrace process that gives the figures has ended") from error


_client = _Client()


def _reset_after_fork() -> None:
    global _client
    _client.disconnect()
    _client = _Client()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


def ask(what: str, **details: object) -> dict[str, Any]:
    """Asks one of the questions that analyzer/client/answers.cc defines, and returns its answer."""
    answer = _client.ask({"ask": what, **details})
    if "error" in answer:
        raise Error(answer["error"])
    return answer


def ask_figures(what: str, **details: object) -> dict[str, Any]:
    """Like `ask`, but warns if lost events make the answer inexact."""
    answer = ask(what, **details)
    warn_of_loss(answer)
    return answer


def warn_of_loss(answer: dict[str, Any]) -> None:
    if answer["lost_events"]:
        message = "vramtrace lost events for lack of room, so its figures are not exact"
        warnings.warn(message, InexactWarning, stacklevel=2)


def memory_summary(device: object = None) -> str:
    """The `stats` view of this moment, with the process's RSS and VMS."""
    return str(ask_figures("summary", device=_torch.device_name(device))["text"])


class Text(str):
    """A str that a notebook or a prompt shows as it is."""

    __repr__ = str.__str__


def summary() -> Text:
    """The first screen, for the run so far."""
    _shim.find_keepers()
    return Text(ask("first_screen")["text"].rstrip())
