"""Real btrfs and FUSE. scripts/root-check runs it; CI does not."""

import pytest
from harness import Sandbox, prefix
from namespaces import new_host
from test_storage import BURSTS, FILL, events, finish, trace_bursts


@pytest.fixture
def host(box):
    (box.folder / "vramtrace-runs").mkdir()
    with new_host(box, "alpha") as host:
        yield host
        host.shell("umount --lazy vramtrace-runs")


@pytest.mark.parametrize("env", [{}, {"VRAMTRACE_RING_DIR": "vramtrace-runs/rings"}])
def test_a_full_disk_that_copies_on_write_does_not_kill_the_program(host, how, env):
    host.shell("truncate -s 128M disk; mkfs.btrfs -q disk; mount -o loop disk vramtrace-runs")
    with host.start(*prefix(how), BURSTS, env=env) as program:
        for _ in range(3):
            Sandbox.burst(program, 100_000)
            # A page that has been written back needs a new block when it next changes.
            host.shell(f"sync -f vramtrace-runs; {FILL.replace('>', '>>')}; sync -f vramtrace-runs")
        finish(program)
    assert sum(events(host)) == 600_000
    host.shell("rm vramtrace-runs/filler; sync -f vramtrace-runs")
    host.view("collect")


@pytest.mark.parametrize("env", [{}, {"VRAMTRACE_RING_DIR": "vramtrace-runs"}])
def test_fuse_without_shared_mappings_loses_nothing(host, how, env):
    host.shell("mkdir real; bindfs -o direct_io real vramtrace-runs >/dev/null 2>&1")
    said = trace_bursts(host, how, env=env)
    assert ["No such device" in warning for warning in said] == [True] * len(env)
    assert events(host) == (2000, 0)
