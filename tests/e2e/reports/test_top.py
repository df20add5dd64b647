"""`top`, in a pseudo-terminal whose screen a terminal emulator keeps."""

import contextlib
import fcntl
import os
import pty
import re
import select
import shutil
import signal
import struct
import termios

import pytest
from harness import PROGRAMS, SOURCES, VRAMTRACE, eventually, torch_python
from shown import PYTHON, SHOWN, consumer, place

PROMPTED = SHOWN / "prompted.py"


class Terminal:
    def __init__(self, box, *options):
        pyte = consumer("pyte")
        self.screen = pyte.Screen(1, 1)
        self.stream = pyte.ByteStream(self.screen)
        self.master, self.slave = pty.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.resize(200, 30)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        env = {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
        self.top = box.start("setsid", "--ctty", VRAMTRACE, "top", *options, env=env, **streams)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def text(self):
        while select.select([self.master], [], [], 0.05)[0]:
            self.stream.feed(os.read(self.master, 1 << 16))
        return "\n".join(line.rstrip() for line in self.screen.display)

    def shows(self, pattern):
        try:
            return eventually(lambda: re.search(pattern, self.text()))
        except AssertionError:
            pytest.fail(f"{pattern} never came:\n{self.text()}")

    def press(self, keys):
        os.write(self.master, keys.encode())

    def assert_given_back(self, status):
        eventually(lambda: self.text() and self.top.poll() is not None)
        assert self.top.returncode == status
        assert "q quit" not in self.text()
        assert not self.screen.cursor.hidden
        assert termios.tcgetattr(self.master) == self.modes


@pytest.fixture
def watch(box):
    terminals = []

    def start(*options):
        terminals.append(Terminal(box, *options))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.top.kill()
        terminal.top.wait()
        os.close(terminal.master)
        os.close(terminal.slave)


@contextlib.contextmanager
def running(box, *options, **keywords):
    with box.start(VRAMTRACE, *options, *PYTHON, PROMPTED, **keywords) as program:
        box.burst(program, 0)
        yield program
        if program.poll() is None:
            program.communicate()


def row(label):
    return rf".*{place(label, PROMPTED)} "


def test_it_follows_a_job_through_a_resize_to_its_end(box, watch):
    with running(box) as program:
        terminal = watch()
        terminal.shows(r"> +64.0 MiB +64.0 MiB .* cuda:0 +pid \d+ +running")
        terminal.press("g")
        print(-1, file=program.stdin, flush=True)
        terminal.shows(rf"\[growth\].*\n +\S+ \S+ +\+[\d.]+ [KM]iB/s{row('The leak.')}")
        assert "B/s" not in terminal.shows(f"(?m)^{row('The churn.')}")[0]
        terminal.press("s")
        terminal.shows(rf"\[held\].*\n +64.0 MiB +64.0 MiB +1{row('The weights.')}")
        terminal.shows(r"(?m)^ {12}█{187}$")

        terminal.resize(60, 12)
        terminal.shows(r"(?m)^.{8}MiB [▁-█]{47}$")
        terminal.shows(f"(?m)^  64.0 MiB.* {PROMPTED.name}")
        terminal.shows(r"\Avramtrace: running.*(\n.*){10}\n  q quit")
        terminal.resize(5, 2)
        terminal.shows(r"\Avramt\n  q q")
        terminal.resize(200, 30)
        terminal.shows(row("The weights."))
    terminal.assert_given_back(0)
    memory = box.memory("cuda:0")
    now, peak = (f"{memory[key] / (1 << 20):.1f} MiB" for key in ("live_bytes", "peak_bytes"))
    terminal.shows(rf"(?s)vramtrace: ended.*> +{now} +{peak} .* exited")


@pytest.mark.parametrize(("keys", "status"), [("q", 0), ("\x03", -signal.SIGINT)])
def test_it_gives_the_terminal_back_and_leaves_the_job_alone(box, watch, keys, status):
    with running(box) as program:
        terminal = watch()
        terminal.shows("q quit")
        assert termios.tcgetattr(terminal.master) != terminal.modes
        terminal.press(keys)
        terminal.assert_given_back(status)
        box.burst(program, 1)
    assert box.json("summary")["complete"]


def test_a_rank_that_comes_later_is_listed_and_can_be_chosen(box, watch):
    with running(box, "--job", "one", env={"RANK": "0"}):
        terminal = watch()
        terminal.shows(r"> .* rank 0 +running")
        box.trace("--job", "one", PROGRAMS / "rank", 1, env={"RANK": "1"})
        terminal.shows(r"11.0 MiB .* rank 1 +exited")
        terminal.press("\x1b[B")
        terminal.shows(r"(?s)> [^\n]* rank 1 .*3.0 MiB[^\n]*rank.cc")
        alone = box.view("top", "--rank", 0)
        assert "rank 0" in alone
        assert "rank 1" not in alone
    terminal.assert_given_back(0)


def test_it_ends_when_the_job_and_its_collector_are_killed(box, watch):
    with running(box, start_new_session=True) as program:
        terminal = watch()
        terminal.shows("64.0 MiB .* running")
        os.killpg(program.pid, signal.SIGSTOP)
        for collector in box.collectors():
            os.kill(collector, signal.SIGKILL)
        os.killpg(program.pid, signal.SIGKILL)
        program.wait()
    terminal.assert_given_back(0)
    terminal.shows("64.0 MiB .* killed")


def test_it_needs_only_the_traces_as_on_a_login_node(box, watch):
    with running(box) as program:
        box.burst(program, 32)
        eventually(lambda: "The leak." in box.files("*.txt")[0].read_text())
        [trace] = box.files("*.vrt")
        (box.folder / "seen").mkdir()
        copy = shutil.copy(trace, box.folder / "seen")
        [rings] = box.files("rings-*")
        (box.folder / "seen" / rings.name).symlink_to(box.folder / "another host")
        terminal = watch("seen")
        terminal.shows("cuda:0 .* on another host")
    with open(copy, "ab") as grown:
        grown.write(trace.read_bytes()[grown.tell() :])
    terminal.shows(r"(?s)waiting for a process.*64.1 MiB .* exited")
    (box.folder / "seen" / rings.name).unlink()
    terminal.assert_given_back(0)


def test_off_a_terminal_it_prints_one_plain_screen(box):
    box.trace(PROGRAMS / "forgetful_solver", 3)
    (box.files("*.vrt")[0].parent / "other.vrt").write_text("This is no trace at all.")
    text = box.run(VRAMTRACE, "top", env={"LC_ALL": "C"}).stdout
    assert text.isascii()
    assert "\x1b" not in text
    assert re.search(
        r"(?s)ended.*note: .*other.vrt is not a vramtrace trace.*> +64.0 MiB.*###", text
    )
    box.files("other.vrt")[0].unlink()
    assert "nothing in" in box.run(VRAMTRACE, "top", "--rank", 7, status=2).stderr


@pytest.mark.pytorch
def test_w_asks_a_running_job_what_keeps_its_memory(box, watch):
    command = *torch_python("NEWEST_TORCH"), SOURCES / "keepers/leaking.py", "healthy"
    with box.start(VRAMTRACE, *command) as program:
        assert program.stdout.readline() == "serving\n"
        terminal = watch()
        terminal.shows(r"> .* cuda:0 +pid \d+ +running")
        terminal.press("w")
        terminal.shows(r"6\.0 MiB +2 +model\[\*\]\.weight \(local of healthy\)")
        program.communicate()
