"""Long runs: views begin at a checkpoint, and the run's folder keeps to its bound."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from harness import (
    MIB,
    PROGRAMS,
    PYTHON_PATH,
    SOURCES,
    VRAMTRACE,
    Sandbox,
    eventually,
    line_of,
    parse_log,
    prefix,
    torch_python,
)

SERVED = PROGRAMS / "served"
SOURCE = SOURCES / "recording/served.cc"
REQUESTS = 80_000  # Nearly ten million events.
LEAKED = REQUESTS // 2000
PEAK_BYTES = 3 << 30
GAP = "... entries are left out here"
# With other patterns than its run's, a view cannot use the checkpoints.
FULL_REPLAY = "--mine", "matches nothing"
OF_ONE_RUN = {"pid", "age_us", "high_us", "time_us", "dropped_events", "notes", "host_memory"}

pytestmark = pytest.mark.long


def folder_bytes(box):
    """Without the rings."""
    sizes = []
    for path in box.files("*"):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size if path.is_file() else 0)
    return sum(sizes)


@contextlib.contextmanager
def watching_size(box):
    sizes, is_over = [], threading.Event()

    def watch():
        while not is_over.wait(0.005):
            sizes.append(folder_bytes(box))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        is_over.set()
        watcher.join()


def serve(box, *options, requests=REQUESTS, how="launcher"):
    with box.start(*prefix(how), *options, SERVED) as program:
        box.burst(program, requests)
        _, summary = program.communicate()
    assert program.returncode == 0
    return summary


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("whole"))
    serve(box, "--no-log")
    return box


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("capped"))
    box.summary = serve(box, "--max-size", "8 MiB")
    return box


def figures(value):
    """Without what differs between two runs of one program."""
    if isinstance(value, dict):
        return {key: figures(item) for key, item in value.items() if key not in OF_ONE_RUN}
    return [figures(item) for item in value] if isinstance(value, list) else value


VIEWS = [
    ("summary",),
    ("lines",),
    ("leaks",),
    ("live",),
    ("live", "--at", "peak"),
    ("live", "--at", "peak", "--layer", "framework"),
    ("live", "--at", "oom"),
    ("live", "--at", f"thousand#{REQUESTS // 1000 - 1}"),
]


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_checkpoints_and_thinning_change_no_figure(whole, capped, view):
    replayed = whole.json(*view, *FULL_REPLAY)
    assert whole.json(*view) == replayed
    thinned = capped.json(*view)
    assert figures(thinned) == figures(replayed)
    assert thinned["complete"]
    assert thinned["dropped_events"] > 0 == replayed["dropped_events"]


def test_any_time_is_that_of_a_full_replay(whole):
    for share in (0.1, 0.55, 0.9):
        moment = f"{share * whole.json('live')['blocks'][0]['age_us'] / 1e6:.6f}s"
        view = whole.json("live", "--at", moment)
        assert view == whole.json("live", "--at", moment, *FULL_REPLAY)


def test_what_happened_in_the_dropped_part_is_on_the_first_screen(capped):
    assert capped.summary == capped.view("summary")
    assert "were dropped to stay within --max-size; the figures are still" in capped.summary
    assert capped.memory("cuda:0")["peak_bytes"] > PEAK_BYTES
    [failure] = capped.json("summary")["out_of_memory"]
    assert failure["bytes"] == 64 << 30
    [leak] = [row for row in capped.json("leaks")["leaks"] if row["kind"] == "growing"]
    assert (leak["line"], leak["blocks"]) == (line_of(SOURCE, "// The leak."), LEAKED)
    capped.view("summary", "--fail-over", "4GiB")


@pytest.mark.parametrize("moment", ["0.001s", "thousand#2"])
def test_a_moment_that_is_gone_says_so(capped, moment):
    errors = capped.run(VRAMTRACE, "live", "--at", moment, status=2).stderr
    assert "is gone" in errors
    assert "--max-size" in errors


@pytest.mark.parametrize(
    "view",
    [("stats",), ("log",), ("export", "--to", "pprof"), ("report", "--by", "shape")],
    ids=" ".join,
)
def test_a_view_of_single_events_says_where_they_begin(capped, view):
    said = capped.run(VRAMTRACE, *view, stdout=subprocess.DEVNULL if view == ("log",) else -1)
    page = capped.folder / "vramtrace-report.html"
    text = page.read_text() if view[0] == "report" else f"{said.stdout}{said.stderr}"
    assert "so what is counted or listed here begins after them" in text


def test_other_patterns_cannot_apply_to_what_is_gone(capped):
    assert "that this run was recorded with" in capped.view("lines", *FULL_REPLAY)


def test_the_log_keeps_its_start_and_its_latest_entries(capped):
    [log] = capped.files("*.txt")
    text = log.read_text()
    start, *_, latest = text.split(GAP)
    assert start.startswith("GPU Memory Track")
    assert len(parse_log(start)) > 500
    assert len(parse_log(latest)) > 500
    assert parse_log(latest)[-1].allocated == LEAKED / 2


def test_top_and_diff_open_a_copied_trace(whole, capped, box):
    [trace] = capped.files("*.vrt")
    shutil.copy(trace, box.folder / "copy.vrt")
    assert "3.00 GiB" in box.view("top", "--once", "copy.vrt")
    assert box.json("diff", *whole.files("*.vrt"), "copy.vrt")["lines"] == []


def test_a_view_does_not_read_what_its_checkpoint_holds(whole, box):
    [trace] = whole.files("*.vrt")
    data = bytearray(trace.read_bytes())
    data[len(data) // 20] ^= 0xFF
    (box.folder / trace.name).write_bytes(data)
    assert box.json("lines", trace.name) == whole.json("lines")
    assert "is damaged after" in box.run(VRAMTRACE, "stats", trace.name, status=2).stderr


@pytest.mark.parametrize("how", ["launcher", "preload"])
def test_several_processes_keep_to_a_small_bound_together(box, how):
    box.env["VRAMTRACE_MAX_SIZE"] = "16MiB"
    script = 'for i in 1 2; do for j in 1 2; do echo 40000 | "$0" & done; wait; done'
    with watching_size(box) as sizes:
        box.trace("sh", "-c", script, SERVED, how=how)
        eventually(lambda: not box.collectors())
    assert not box.files("rings-*")
    assert folder_bytes(box) <= 16 * MIB
    assert max(sizes) <= 32 * MIB, "the collector may lag on a busy machine, but not so far"
    summary = box.json("summary")
    assert (summary["complete"], len(summary["processes"])) == (True, 4)
    assert summary["dropped_events"] > 0


def test_a_thinned_run_outlives_its_collectors_and_kill_9(box):
    command = VRAMTRACE, "--max-size", "4MiB", SERVED
    with box.start(*command, start_new_session=True) as launcher:
        for _ in range(4):
            box.burst(launcher, 20_000)
            for collector in eventually(box.collectors):
                os.kill(collector, signal.SIGKILL)
        os.killpg(launcher.pid, signal.SIGSTOP)
        for collector in box.collectors():
            os.kill(collector, signal.SIGKILL)
        os.killpg(launcher.pid, signal.SIGKILL)
    eventually(lambda: not box.collectors())
    before = box.json("lines")
    assert sum(row["allocations"] for row in before["lines"]) == 61 * REQUESTS + LEAKED + 1
    box.view("collect")
    assert box.json("lines")["lines"] == before["lines"]
    assert folder_bytes(box) <= 4 * MIB


@pytest.mark.parametrize(
    ("size", "cause"), [("lots", "is not a size"), ("1MiB", "needs at least 4MiB")]
)
def test_a_bound_that_cannot_hold_is_refused(box, size, cause):
    assert cause in box.run(VRAMTRACE, "--max-size", size, "true", status=2).stderr


def resident_bytes(box, *view):
    """A child's figure begins at its parent's, so the view gets a small parent."""
    script = (
        "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(box.run(sys.executable, "-S", "-c", script, VRAMTRACE, *view).stdout) << 10


def test_a_views_memory_does_not_follow_the_shapes_that_are_published_again(box):
    # Nearly 100,000 shapes, which is more than the shim remembers.
    sizes = []
    with box.start(VRAMTRACE, "--no-log", SERVED, 1500) as program:
        for requests in (80_000, 120_000):
            box.burst(program, requests)
            sizes.append(resident_bytes(box, "summary", *FULL_REPLAY))
        program.communicate()
    assert sizes[1] < sizes[0] + 5 * MIB


@pytest.mark.pytorch
def test_a_slow_leak_that_began_in_the_dropped_part_has_its_line_and_keeper(box):
    source = SOURCES / "recording/slow_leak.py"
    command = "--max-size", "4MiB", *torch_python("NEWEST_TORCH"), source, 150_000
    output = box.trace(*command, env={"PYTHONPATH": str(PYTHON_PATH)}).stdout
    view = box.json("leaks")
    [leak] = view["leaks"]
    assert view["dropped_events"] > 1_000_000
    assert (leak["line"], leak["blocks"]) == (line_of(source, "# Made."), 300)
    keeper = leak["keepers"][0]
    assert keeper["path"] == "sessions[*] (local of serve)"
    assert keeper["line"] == line_of(source, "# Stored.")
    assert int(output) == 2 * 1024 * (1024 + 64) * 4


def test_the_interrupt_that_ends_the_program_does_not_end_the_summary(box):
    with box.start(VRAMTRACE, SERVED, start_new_session=True) as launcher:
        box.burst(launcher, 5000)
        os.killpg(launcher.pid, signal.SIGINT)
        summary = launcher.stderr.read()
    assert launcher.returncode == -signal.SIGINT
    assert f"{61 * 5000 + 5000 // 2000 + 1:,} allocations" in summary
    assert summary == box.view("summary")
