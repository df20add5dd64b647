"""`vramtrace attach`, to Pythons that do not have vramtrace."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import MIB, SIMGPU, SOURCES, VRAMTRACE, eventually, line_of, prerequisite

pytestmark = pytest.mark.pytorch

WAITS = """
import ctypes, select, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0.01)[0]: pass
print("libvramtrace" in open("/proc/self/maps").read())
"""


def cached(name):
    return Path(prerequisite("CACHE")) / name


@pytest.fixture
def box(box):
    (box.folder / "tmp").mkdir()
    box.env["TMPDIR"] = str(box.folder / "tmp")
    return box


@contextlib.contextmanager
def waiting(box, version, *options, is_traced):
    with box.start(cached(f"python{version}/bin/python"), *options, "-c", WAITS) as target:
        try:
            assert target.stdout.readline() == "ready\n"
            yield target
            if not is_traced:
                eventually(lambda: not os.listdir(box.folder / "tmp"))
            assert target.communicate("", timeout=60) == (f"{is_traced}\n", "")
            assert target.returncode == 0
        finally:
            target.kill()
    assert os.listdir(box.folder / "tmp") == []


def refusal(box, *words):
    return box.run(VRAMTRACE, "attach", *words, status=2).stderr


def test_it_names_the_leak_of_a_running_loop(box):
    (box.folder / "site-packages").symlink_to(cached("torch-for3.14"))
    script = SOURCES / "late/leaks.py"
    command = SIMGPU / "with-simgpu", "--torch", "13", cached("python3.14/bin/python"), script
    env = {
        "PYTHONPATH": str(box.folder / "site-packages"),
        "PYTHONWARNINGS": "ignore:Failed to initialize NumPy",
    }
    with box.start(*command, env=env) as target:
        try:
            while int(target.stdout.readline()) < 5:
                pass
            run = box.run(VRAMTRACE, "attach", target.pid).stdout.strip()
            eventually(lambda: box.json("leaks", run)["leaks"])
            output, errors = target.communicate("", timeout=60)
        finally:
            target.kill()
    has_package, allocated, reserved = output.splitlines()[-1].split()
    assert (target.returncode, has_package, errors) == (0, "False", "")
    assert box.memory("cuda:0")["live_bytes"] == int(allocated)
    assert box.memory("cuda:0", "driver")["live_bytes"] == int(reserved)
    [leak] = box.json("leaks")["leaks"]
    assert (leak["line"], leak["bytes_per_step"]) == (line_of(script, "# makes"), MIB)
    [keeper] = leak["keepers"]
    assert (keeper["path"], keeper["line"]) == ("outputs[*]", line_of(script, "# stores"))
    old = [block for block in box.json("live")["blocks"] if block["age_us"] is None]
    assert sum(block["kept_by"] == "outputs[*]" for block in old) >= 5


@pytest.mark.parametrize("version", ["3.14", "3.14t", "3.15"])
def test_a_second_attach_gives_the_same_run(box, version):
    with waiting(box, version, is_traced=True) as target:
        first = box.run(VRAMTRACE, "attach", "-o", "it's \u00e9", target.pid).stdout
        [example] = box.view("attach", "--help").split("Examples:\n")[1].splitlines()
        words = example.strip().split("  ")[0].replace("4242", str(target.pid)).split()
        assert box.run(VRAMTRACE, *words[1:]).stdout == first
    assert Path(first.strip()).parent == box.folder / "it's \u00e9"
    assert box.json("summary", first.strip())["complete"]


def test_an_older_python_is_told_to_call_start(box):
    with waiting(box, "3.13", is_traced=False) as target:
        assert (
            "runs Python 3.13, and attach needs 3.14 or later. Call vramtrace.start()"
            in refusal(box, target.pid)
        )


def test_a_python_may_have_switched_it_off(box):
    with waiting(box, "3.14", "-X", "disable-remote-debug", is_traced=False) as target:
        assert "Remote debugging is not enabled" in refusal(box, target.pid)


def test_a_target_that_cannot_write_says_why_and_goes_on(box):
    with waiting(box, "3.14", is_traced=False) as target:
        error = refusal(box, "-o", "/dev/null/runs", target.pid)
    assert "could not start tracing: cannot create /dev/null/runs" in error


def test_a_target_that_does_not_answer_stays_untraced_when_it_wakes(box):
    with waiting(box, "3.14", is_traced=False) as target:
        target.send_signal(signal.SIGSTOP)
        error = refusal(box, target.pid)
        target.send_signal(signal.SIGCONT)
    assert "did not answer in 10 s, and goes on untraced" in error


def test_what_is_no_running_python_is_refused(box):
    assert "attach needs the id of a process" in refusal(box)
    assert "'train.py' is not the id of a process" in refusal(box, "train.py")
    assert "'0' is not the id of a process" in refusal(box, "0")
    assert "there is no process 99999999" in refusal(box, "99999999")
    with box.start("cat") as other:
        assert "cat, and attach is for Python 3.14 or later" in refusal(box, other.pid)
