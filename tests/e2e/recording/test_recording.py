"""The ring, the collector and the program's own behaviour, with and without the launcher."""

import os
import re
import shutil
import signal
import sys

import pytest
from harness import MIB, PROGRAMS, SHIM, VRAMTRACE, eventually, parse_log, prefix

LIFECYCLE = PROGRAMS / "lifecycle"
SMALL_RING = {"VRAMTRACE_RING_SIZE": "64K"}


def live_bytes(box):
    return [process["memory"][0]["live_bytes"] for process in box.json("summary")["processes"]]


def assert_churn_is_exact(box, threads, pairs):
    summary = box.json("summary")
    assert (summary["complete"], summary["lost_events"], summary["notes"]) == (True, 0, [])
    memory = summary["processes"][0]["memory"][0]
    assert (memory["allocations"], memory["frees"]) == (threads * (pairs + 1), threads * pairs)
    assert memory["live_bytes"] == threads * 256
    assert 15 * 256 <= memory["peak_bytes"] <= threads * 15 * 256


@pytest.mark.long
def test_ten_million_events_from_eight_threads_pass_through_a_small_ring(box):
    box.trace(PROGRAMS / "many_threads", 8, 625_000, env=SMALL_RING)
    assert_churn_is_exact(box, 8, 625_000)


def test_more_threads_than_cores_lose_nothing_and_leave_no_rings(box, how):
    box.trace(PROGRAMS / "many_threads", 64, 1000, how=how, env={"VRAMTRACE_RING_SIZE": "16K"})
    assert_churn_is_exact(box, 64, 1000)
    assert [path.suffix for path in box.files("*")] == [".txt", ".vrt"]


def test_a_program_that_reuses_every_descriptor_finds_its_files_untouched(box, how):
    box.trace(PROGRAMS / "closes_descriptors", how=how, env=SMALL_RING)
    assert [path.read_text() for path in box.folder.glob("own*")] == ["mine"] * 16
    assert box.memory("cuda:0")["frees"] == 1100


def test_a_known_stack_costs_no_lock_no_heap_and_no_system_call(box):
    box.trace(PROGRAMS / "fast_path")
    assert box.memory("cuda:0")["frees"] == 1000


@pytest.mark.parametrize(
    ("ending", "live"),
    [
        ("return", [100]),
        ("wait-for-all", [100]),
        ("_exit", [MIB + 100]),
        ("quick_exit", [MIB + 100]),
        ("exec", [MIB + 100, 100]),
        ("fork", [100, 200]),
        ("raw-fork", [100]),
    ],
)
def test_any_deliberate_end_leaves_a_complete_trace_and_log(box, how, ending, live):
    box.trace(LIFECYCLE, ending, how=how, status=3)
    logs = [log.read_text() for log in box.files("*.txt")]
    assert len(logs) == len(live)
    rebuilt = box.view("log")
    assert all(log in rebuilt for log in logs)
    assert live_bytes(box) == live
    assert box.json("summary")["complete"]


@pytest.mark.parametrize("ending", ["kill", "failed-exec", "kill-group"])
def test_a_killed_program_keeps_its_events_and_is_marked_incomplete(box, how, ending):
    box.trace(LIFECYCLE, ending, how=how, status=-signal.SIGKILL, start_new_session=True)
    assert live_bytes(box) == [MIB + 100]
    assert not box.json("summary")["complete"]
    assert box.log()[-1].function == "Allocate"


def test_the_log_can_be_followed_while_the_program_runs(box, how):
    with box.start(*prefix(how), LIFECYCLE, "pause") as program:
        assert program.stdout.readline() == "waiting\n"
        [log] = eventually(lambda: box.files("*.txt"))
        so_far = eventually(lambda: "Size:(100,)" in log.read_text() and log.read_text())
        assert "still running" in box.view("summary")
        program.communicate("\n")
    assert log.read_text().startswith(so_far)
    assert len(parse_log(log.read_text())) == 4


def test_a_line_that_never_ends_shows_in_the_log_as_it_goes(box):
    with box.start(VRAMTRACE, LIFECYCLE, "leak") as launcher:
        try:
            eventually(lambda: any("Size:(300,)" in log.read_text() for log in box.files("*.txt")))
        finally:
            launcher.terminate()


def test_recording_goes_on_when_the_launcher_is_killed(box):
    with box.start(VRAMTRACE, LIFECYCLE, "pause") as launcher:
        launcher.stdout.readline()
        eventually(lambda: box.files("*.txt"))
        launcher.kill()
        launcher.wait()
        launcher.communicate("\n")
    assert live_bytes(box) == [300]
    assert box.json("summary")["complete"]
    assert box.files("*.txt")[0].read_text() == box.view("log")


def test_a_process_that_outlives_the_launcher_is_still_collected(box):
    with box.start(VRAMTRACE, LIFECYCLE, "outlive") as launcher:
        launcher.stdout.readline()
        assert launcher.wait() == 3
        launcher.communicate("\n")
    eventually(lambda: not box.files("rings-*"))
    assert live_bytes(box) == [100, 600]
    assert box.json("summary")["complete"]


def test_the_launcher_passes_on_sigterm(box):
    with box.start(VRAMTRACE, LIFECYCLE, "pause") as launcher:
        launcher.stdout.readline()
        launcher.terminate()
        assert launcher.wait() == -signal.SIGTERM
        assert "was killed" in launcher.stderr.read()


def test_a_subreaper_sees_no_collector_and_still_gets_its_log(box):
    become_subreaper = (
        "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execvp('env', sys.argv[1:])"
    )
    box.run(
        sys.executable,
        "-c",
        become_subreaper,
        *prefix("preload"),
        LIFECYCLE,
        "wait-for-all",
        status=3,
    )
    assert len(parse_log(box.files("*.txt")[0].read_text())) == 3


def test_a_process_that_never_allocates_leaves_nothing(box):
    assert box.trace("true", how="preload").stderr == ""
    assert list(box.folder.iterdir()) == []


def test_the_children_of_a_shell_share_a_run_wherever_they_go(box, how):
    script = f"{LIFECYCLE} return; cd /; {LIFECYCLE} return; true"
    box.trace("bash", "-c", script, how=how)
    assert live_bytes(box) == [100, 100]


def test_rings_can_live_apart_from_the_run(box, how):
    env = {"VRAMTRACE_RING_DIR": "local"}
    with box.start(*prefix(how), LIFECYCLE, "pause", env=env) as program:
        program.stdout.readline()
        assert list(box.folder.glob("local/*/*.ring"))
        assert live_bytes(box) == [MIB + 100]
        program.communicate("\n")
    assert list((box.folder / "local").iterdir()) == []
    left = [path.suffix or path.name for path in box.files("*")]
    assert left == [".txt", "exit-status-3", ".vrt"]


@pytest.fixture
def lone_shim(box):
    """A shim that can start no collector."""
    return {"LD_PRELOAD": shutil.copy(SHIM, box.folder), "PATH": os.devnull} | SMALL_RING


def test_no_event_depends_on_the_collector(box, lone_shim):
    errors = box.run(PROGRAMS / "many_threads", 4, 10_000, env=lone_shim).stderr
    assert "cannot start the vramtrace command" in errors
    assert len(box.files("rings-*/*.ring")) > 50
    assert_churn_is_exact(box, 4, 10_000)


def test_events_beyond_the_cap_are_counted_and_every_view_says_so(box, lone_shim):
    env = lone_shim | {"VRAMTRACE_MAX_BACKLOG": "128 KiB"}
    errors = box.run(PROGRAMS / "many_threads", 1, 10_000, env=env).stderr
    assert errors.count("VRAMTRACE_MAX_BACKLOG is reached") == 1
    summary = box.json("summary")
    memory = summary["processes"][0]["memory"][0]
    assert not summary["complete"]
    assert 0 < summary["lost_events"] == 20_001 - memory["allocations"] - memory["frees"]
    for view in ("summary", "lines", "log"):
        result = box.run(VRAMTRACE, view)
        assert f"lost {summary['lost_events']:,} events" in result.stdout + result.stderr


def test_a_long_loop_is_folded_in_the_log_file(box):
    box.trace(PROGRAMS / "many_threads", 1, 40_000)
    [log] = box.files("*.txt")
    assert log.stat().st_size < 100_000
    assert re.search(r"the last 2 entries repeat [\d,]+ more times", log.read_text())
    assert len(box.log()) == 2 * 10_000 + 1
