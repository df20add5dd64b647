"""Signals and terminals: each reaches the program once, and a shell's job control works."""

import contextlib
import ctypes
import itertools
import os
import pty
import select
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, VRAMTRACE, eventually, prefix
from unharmed import assert_allocations_are

REPORTER = PROGRAMS / "reports_signals"


@pytest.fixture(params=["plain", "launcher", "preload"])
def way(request):
    """Each test spells out what should happen, and the plain run shows that to be true."""
    return [] if request.param == "plain" else prefix(request.param)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Job:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.output = process.stdout.readline()
        self.program = int(process.stdout.readline().split()[1])

    def expect(self, number, value=0):
        assert select.select([self.process.stdout], [], [], 60)[0], "no signal came"
        assert self.process.stdout.readline() == f"signal {number} {value}\n"

    def finish(self):
        """The launcher takes the highest signal last, so any duplicate shows before it."""
        os.kill(self.pid, signal.SIGRTMAX)
        self.expect(signal.SIGRTMAX)
        self.output += self.process.stdout.read()
        assert self.process.wait() == 0


@contextlib.contextmanager
def job(box, way, *arguments, **options):
    options = options or {"preexec_fn": os.setpgrp}
    with box.start(*way, REPORTER, *arguments, **options) as process:
        running = Job(process)
        try:
            yield running
            running.finish()
        finally:
            if process.poll() is None:
                os.kill(running.program, signal.SIGKILL)
                process.kill()
    if way:
        assert_allocations_are(box, running.output)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["pid", "group"])
@pytest.mark.parametrize("leads_session", [False, True])
def test_a_signal_comes_once_whether_it_is_sent_to_the_job_or_its_group(
    box, way, send, leads_session
):
    names = ["INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "ALRM", "ABRT", "WINCH", "CONT", "RTMIN"]
    with job(box, way, **{"start_new_session": True} if leads_session else {}) as running:
        for name in names:
            send(running.pid, getattr(signal, f"SIG{name}"))
            running.expect(getattr(signal, f"SIG{name}"))


def test_a_signal_for_the_group_does_not_hide_a_later_one_for_the_job(box, way):
    with job(box, way) as running:
        for send in os.killpg, os.kill, os.killpg, os.kill:
            send(running.pid, signal.SIGINT)
            running.expect(signal.SIGINT)
            os.kill(running.pid, signal.SIGRTMIN)
            running.expect(signal.SIGRTMIN)


def test_a_queued_signal_keeps_its_value(box, way):
    with job(box, way) as running:
        ctypes.CDLL(None).sigqueue(running.pid, signal.SIGRTMIN + 1, ctypes.c_void_p(42))
        running.expect(signal.SIGRTMIN + 1, 42)


def test_a_program_that_makes_a_group_of_its_own_still_gets_the_jobs_signals(box, way):
    with job(box, way, "own-group") as running:
        os.killpg(running.pid, signal.SIGINT)
        running.expect(signal.SIGINT)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["pid", "group"])
def test_the_job_stops_and_continues_with_the_program(box, way, send):
    with job(box, way) as running:
        for _ in range(3):
            send(running.pid, signal.SIGTSTP)
            running.expect(signal.SIGTSTP)
            eventually(lambda: state(running.pid) == state(running.program) == "T")
            send(running.pid, signal.SIGCONT)
            running.expect(signal.SIGCONT)


def test_a_program_that_is_stopped_and_continued_by_itself_leaves_the_launcher_awake(box):
    with job(box, [VRAMTRACE], start_new_session=True) as running:
        os.kill(running.program, signal.SIGSTOP)
        eventually(lambda: state(running.program) == "T")
        os.kill(running.program, signal.SIGCONT)
        running.expect(signal.SIGCONT)


def is_witness(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "signal-witness\n"


def test_the_witness_is_not_found_by_name_and_is_not_needed(box):
    with job(box, [VRAMTRACE]) as running:
        [witness] = eventually(lambda: list(filter(is_witness, children(running.pid))))
        eventually(lambda: Path(f"/proc/{witness}/cmdline").read_bytes().strip(b"\0") == b"")
        os.kill(witness, signal.SIGSTOP)
        for number in signal.SIGINT, signal.SIGTERM:
            os.kill(running.pid, number)
            running.expect(number)
            os.kill(witness, signal.SIGKILL)


# A program with a signal handler, like a trainer's. On request it prints how often that ran.
COUNTER = """\
import os, signal, sys
had = []
signal.signal(signal.SIGINT, lambda *_: had.append(1))
signal.signal(signal.SIGRTMAX, lambda *_: sys.exit(print(len(had))))
print(os.getpid(), flush=True)
while True:
    signal.pause()
"""


@contextlib.contextmanager
def counting(box, expected):
    """Gives the pids of a launcher, its program and its witness."""
    script = box.folder / "train.py"
    script.write_text(COUNTER)
    with box.start(VRAMTRACE, sys.executable, script, start_new_session=True) as launcher:
        try:
            program = int(launcher.stdout.readline())
            [witness] = eventually(lambda: list(filter(is_witness, children(launcher.pid))))
            yield {"launcher": launcher.pid, "program": program, "witness": witness}
            # Signals are passed on in order, so any duplicate comes before this one.
            os.kill(launcher.pid, signal.SIGRTMAX)
            assert launcher.stdout.readline() == f"{expected}\n"
        finally:
            os.killpg(launcher.pid, signal.SIGKILL)


def test_pkill_signals_the_program_once(box):
    with counting(box, 1) as pids:
        box.run("pkill", "-INT", "--session", pids["launcher"], "-f", "train.py")


SWEEPS = [
    *itertools.permutations(["launcher", "program"]),
    *itertools.permutations(["launcher", "program", "witness"]),
]


@pytest.mark.parametrize("order", SWEEPS, ids="-".join)
def test_a_slow_sweep_through_the_jobs_processes_is_one_signal(box, order):
    with counting(box, 1) as pids:
        for name in order:
            os.kill(pids[name], signal.SIGINT)
            time.sleep(0.2)


@pytest.mark.parametrize(
    "order",
    [
        ["launcher", "launcher"],
        ["launcher", "launcher", "program"],
        ["program", "launcher", "program", "launcher"],
        ["program", "pause", "launcher"],
    ],
    ids="-".join,
)
def test_two_signals_to_one_process_or_far_apart_are_two(box, order):
    with counting(box, 2) as pids:
        for name in order:
            if name != "pause":
                os.kill(pids[name], signal.SIGINT)
            time.sleep(1.5 if name == "pause" else 0.15)


def test_a_sweep_reaches_a_program_that_waits_for_signals_once(box):
    with job(box, [VRAMTRACE]) as running:
        for number in signal.SIGTERM, signal.SIGRTMIN:
            os.kill(running.pid, number)
            os.kill(running.program, number)
            running.expect(number)


def test_a_slow_launcher_learns_of_each_signal_that_the_program_has_had(box):
    with job(box, [VRAMTRACE], start_new_session=True) as running:
        os.kill(running.pid, signal.SIGSTOP)
        eventually(lambda: state(running.pid) == "T")
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1:
            os.kill(running.pid, number)
            os.kill(running.program, number)
            running.expect(number)
        os.kill(running.pid, signal.SIGCONT)
        running.expect(signal.SIGCONT)


class Terminal:
    """An interactive bash on a pseudo-terminal."""

    def __init__(self, box):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.chdir(box.folder)
            env = box.env | {"PS1": "prompt> ", "TERM": "dumb", "HISTFILE": "", "LC_ALL": "C"}
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], env)
        self.output = ""
        self.read_to = 0
        self.expect("prompt> ")

    def expect(self, text):
        while (found := self.output.find(text, self.read_to)) < 0:
            assert select.select([self.descriptor], [], [], 60)[0], f"no {text!r} in {self.output}"
            self.output += os.read(self.descriptor, 4096).decode().replace("\r", "")
        self.read_to = found + len(text)

    def type(self, keys, *answers):
        os.write(self.descriptor, keys.encode())
        for answer in answers:
            self.expect(answer)

    def start(self, *command, then=""):
        self.type(f"{shlex.join(map(str, command))} {then}\n")


@pytest.fixture
def terminal(box):
    shell = Terminal(box)
    yield shell
    os.close(shell.descriptor)
    os.waitpid(shell.pid, 0)


def test_each_key_of_a_terminal_signals_once_and_fg_resumes(box, way, terminal):
    terminal.start(*way, REPORTER)
    terminal.expect("ready")
    terminal.type("\x03", "signal 2 ")
    terminal.type("\x1c", "signal 3 ")
    terminal.type("\x1a", "signal 20 ", "Stopped", "prompt> ")
    terminal.type("fg\n", "signal 18 ")
    os.kill(os.tcgetpgrp(terminal.descriptor), signal.SIGRTMAX)
    terminal.expect("prompt> ")
    terminal.type("echo status $?\n", "status 0")
    assert [terminal.output.count(f"signal {number} ") for number in (2, 3, 20, 18)] == [1] * 4
    if way:
        assert_allocations_are(box, terminal.output)


def test_pdb_reads_the_terminal_before_and_after_a_stop(box, way, terminal):
    script = box.folder / "debugged.py"
    script.write_text(
        "import ctypes\n"
        "breakpoint()\n"
        "ctypes.CDLL('libcudart.so.12').cudaMalloc(ctypes.byref(ctypes.c_void_p()), 3)\n"
        "raise SystemExit(7)\n"
    )
    # In the background, it stops as soon as it wants the terminal.
    terminal.start(*way, sys.executable, script, then="& wait %1; echo stopped $(($? > 128))")
    terminal.type("", "stopped 1", "prompt> ")
    terminal.type("fg\n", "debugged.py")
    terminal.type("p 6 * 7\n", "42", "(Pdb) ")
    terminal.type("\x1a", "Stopped", "prompt> ")
    terminal.type("fg\n", "debugged.py")
    terminal.type("p 7 * 8\n", "56", "(Pdb) ")
    terminal.type("c\n", "prompt> ")
    terminal.type("echo status $?\n", "status 7")
    if way:
        assert_allocations_are(box, f"allocates cuda:0 3 3 {script}")


def test_as_pid_1_orphans_are_reaped_and_sigterm_arrives(box, way):
    container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    container += [] if os.geteuid() == 0 else ["--map-root-user"]
    with box.start(*container, *way, PROGRAMS / "first_process") as process:
        output = process.stdout.readline()
        assert process.stdout.readline() == "ready\n"
        [first] = children(process.pid)
        os.kill(first, signal.SIGTERM)
        output += process.stdout.read()
        assert process.wait() == 3
    if way:
        assert_allocations_are(box, output)
        assert box.json("summary")["complete"]
        assert len(box.files("*.txt")) == 1
