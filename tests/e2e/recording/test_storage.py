"""Full disks, read-only folders and file systems without shared mappings."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, SHIM, VRAMTRACE, Sandbox, eventually, prefix
from namespaces import new_host

BURSTS = PROGRAMS / "bursts"


@pytest.fixture
def host(box):
    (box.folder / "vramtrace-runs").mkdir()
    with new_host(box, "alpha") as host:
        yield host


def shrink_disk(host, size):
    host.shell(f"mount -t tmpfs -o size={size} none vramtrace-runs")


def forbid_other_disks(host):
    """Makes /tmp and /dev/shm read-only, but not the sandbox, even if it is under /tmp."""
    host.shell(
        f"mount --rbind {host.folder} {host.folder};"
        "for d in /tmp /dev/shm; do mount --rbind $d $d; mount -o remount,bind,ro $d; done"
    )


FILL = "cat /dev/zero > vramtrace-runs/filler || true"


def warnings(errors):
    """What vramtrace said, apart from the summary."""
    lines = [line for line in errors.splitlines() if line.startswith("vramtrace: ")]
    return [line for line in lines if not re.search(r"\(pid \d+\)$|^vramtrace: \d+ proc", line)]


def finish(program):
    errors = program.communicate()[1]
    assert program.returncode == 0
    return errors


def events(box, *run):
    """The number of events in the traces, and the number that they count as lost."""
    summary = box.json("summary", *run)
    rows = [row for process in summary["processes"] for row in process["memory"]]
    kept = sum(row["allocations"] + row["frees"] for row in rows if row["layer"] == "in_use")
    assert summary["complete"] == (summary["lost_events"] == 0)
    # A block whose free was lost goes when its address comes again: a free, but no event.
    kept += sum(it["unknown_frees"] - it["unseen_frees"] for it in summary["processes"])
    return kept, summary["lost_events"]


def trace_bursts(box, how, *before, pairs=1000, copies=1, **options):
    script = f"for i in $(seq {copies}); do echo {pairs} | {BURSTS}; done"
    result = box.run(*before, *prefix(how), "sh", "-c", script, **options)
    assert result.stdout == "done\n" * copies
    return warnings(result.stderr)


def test_a_disk_that_fills_costs_one_warning_and_counts_the_loss(host, how):
    shrink_disk(host, "2M")
    with host.start(*prefix(how), BURSTS, env={"VRAMTRACE_RING_SIZE": "64K"}) as program:
        Sandbox.burst(program, 100)
        host.shell(FILL)
        Sandbox.burst(program, 100_000)
        [warning] = warnings(finish(program))
    assert "No space left on device" in warning
    kept, lost = events(host)
    assert (kept + lost, kept >= 200, lost > 0) == (200_200, True, True)
    assert f"lost {lost:,} events" in host.view("lines")


OBEYS = """
import ctypes, sys
cuda, block = ctypes.CDLL("libcudart.so.12"), ctypes.c_void_p()
allocate = lambda: cuda.cudaMalloc(ctypes.byref(block), ctypes.c_size_t(1000))
free = lambda: cuda.cudaFree(block)
churn = lambda: [(allocate(), free()) for _ in range(2000)]
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
"""


def test_a_lost_free_is_made_up_for_when_its_address_comes_again(box):
    small = {"VRAMTRACE_RING_SIZE": "64K", "VRAMTRACE_MAX_BACKLOG": "64K"}
    with box.start(*prefix("preload"), sys.executable, "-c", OBEYS, env=small) as program:
        Sandbox.burst(program, "allocate(); first = block.value")
        [collector] = eventually(box.collectors)
        os.kill(collector, signal.SIGSTOP)
        Sandbox.burst(program, "churn(); block.value = first; free()")
        os.kill(collector, signal.SIGCONT)
        made, lost = 4002, None
        while lost != (lost := events(box)[1]):
            Sandbox.burst(program, "allocate(); assert block.value == first; free()")
            made += 2
        finish(program)
    assert sum(events(box)) == made
    assert box.json("summary")["processes"][0]["unseen_frees"] >= 1


def test_recording_goes_on_once_the_disk_has_room_again(host, how):
    shrink_disk(host, "32M")
    with host.start(*prefix(how), BURSTS) as program:
        Sandbox.burst(program, 100)
        host.shell(FILL)
        Sandbox.burst(program, 20_000)
        eventually(lambda: "collector.log" in host.shell("ls vramtrace-runs/*/"))
        host.shell("rm vramtrace-runs/filler")
        Sandbox.burst(program, 100)
        assert len(warnings(finish(program))) <= 1
    assert events(host) == (40_400, 0)
    assert "rings-" not in host.shell("ls vramtrace-runs/*/")


def test_on_a_disk_that_is_full_from_the_start_events_wait_elsewhere(host, how):
    shrink_disk(host, "64K")
    host.shell(FILL)
    [warning] = trace_bursts(host, how, copies=5)
    assert re.search("No space left on device; they wait in /tmp/vramtrace-", warning)
    assert events(host) == (10_000, 0)
    host.shell("mount -o remount,size=4M vramtrace-runs")
    host.view("collect")
    assert not Path(re.search(r"wait in (\S+)", warning)[1]).exists()
    assert events(host) == (10_000, 0)


def test_with_no_room_anywhere_the_loss_is_still_counted(host, how):
    shrink_disk(host, "64K")
    host.shell(FILL)
    forbid_other_disks(host)
    [warning] = trace_bursts(host, how, copies=5)
    assert re.search("not recording: .*No space left on device", warning)
    assert events(host) == (0, 10_000)


def test_rings_leave_room_on_the_disk_for_the_program(host):
    shrink_disk(host, "8M")
    alone = {"LD_PRELOAD": shutil.copy(SHIM, host.folder), "VRAMTRACE_RING_SIZE": "64K"}
    script = f"echo 200000 | PATH= {BURSTS}"
    assert "losing events" in host.run("sh", "-c", script, env=alone).stderr
    host.shell("head -c 3M /dev/zero > vramtrace-runs/checkpoint")
    assert sum(events(host)) == 400_000


def test_a_read_only_folder_moves_the_run_with_one_warning(host, how):
    host.shell("mount -t tmpfs -o ro none vramtrace-runs")
    [warning] = trace_bursts(host, how, copies=3)
    run = Path(re.search("Read-only file system; recording in (.*) instead", warning)[1])
    assert events(host, run) == (6000, 0)
    assert run.parent.stat().st_mode & 0o077 == 0
    shutil.rmtree(run)


def test_where_nothing_can_be_written_the_program_runs_untraced(host, how):
    host.shell("mount -t tmpfs -o ro none vramtrace-runs")
    forbid_other_disks(host)
    [warning] = trace_bursts(host, how)
    assert re.search("not recording: .*Read-only file system", warning)


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_file_system_without_shared_mappings_costs_one_warning(box, how, everywhere):
    mock = PROGRAMS / "libno_shared_mappings.so"
    script = f"echo 1000 | LD_PRELOAD=$LD_PRELOAD:{mock} {BURSTS}"
    env = {"NO_SHARED_MAPPINGS": "/" if everywhere else str(box.folder)}
    [warning] = warnings(box.trace("sh", "-c", script, how=how, env=env).stderr)
    assert "No such device" in warning
    assert events(box) == ((0, 2000) if everywhere else (2000, 0))
    assert not box.files("rings-*")


@pytest.mark.parametrize(("limit", "lost"), [(0, 2000), (16 << 10, 2000), (1 << 20, 0)])
def test_a_file_size_limit_shrinks_the_rings_and_never_stops_the_program(box, how, limit, lost):
    said = trace_bursts(box, how, "prlimit", f"--fsize={limit}")
    assert ["File too large" in warning for warning in said] == [True] * (lost > 0)
    assert events(box) == (2000 - lost, lost)


def test_a_trace_that_reaches_the_file_size_limit_goes_on_in_its_rings(box, how):
    [warning] = trace_bursts(box, how, "prlimit", "--fsize=100000", pairs=100_000)
    assert re.search("File too large|cannot finish the trace", warning)
    assert events(box) == (200_000, 0)


def test_a_run_that_is_deleted_does_not_hold_up_the_program(box, how):
    with box.start(*prefix(how), BURSTS, env={"VRAMTRACE_RING_SIZE": "16K"}) as program:
        Sandbox.burst(program, 10)
        eventually(lambda: box.files("*.txt"))
        shutil.rmtree(box.folder / "vramtrace-runs")
        Sandbox.burst(program, 10_000)
        finish(program)
    eventually(lambda: not box.collectors())
    assert not (box.folder / "vramtrace-runs").exists()


def test_all_that_a_run_holds_is_private(box, how):
    with box.start(*prefix(how), BURSTS, env={"VRAMTRACE_RING_DIR": "local"}, umask=0) as program:
        Sandbox.burst(program, 1)
        folders = [*box.folder.glob("vramtrace-runs/*"), *box.folder.glob("local/*")]
        assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700, 0o700]
        finish(program)


def test_one_damaged_file_does_not_hide_the_other_processes(box):
    trace_bursts(box, "launcher", copies=2)
    damaged = box.files("*.vrt")[0]
    damaged.write_bytes(b"x" + damaged.read_bytes()[1:])
    assert not box.json("summary")["complete"]
    assert f"{damaged.name} is not a vramtrace trace" in box.view("summary")
    assert box.memory("cuda:0")["frees"] == 1000
    assert box.run(VRAMTRACE, "log").stdout
