"""Other people's libraries, and calls that vramtrace does not know."""

from pathlib import Path

import pytest
from harness import MIB, PROGRAMS, SIMGPU, SOURCES, prerequisite

SCRIPT = SOURCES / "native/python_clients.py"


@pytest.fixture
def python(box):
    box.use_clients()
    return Path(prerequisite("NEWEST_TORCH"), "bin/python")


@pytest.mark.pytorch
@pytest.mark.parametrize(("client", "live"), [("numba", 3 * MIB + 777), ("bindings", 5000 + 4608)])
def test_a_python_client_of_the_driver_gets_its_lines_and_bytes(box, python, client, live):
    box.assert_lines_are(box.trace(python, SCRIPT, client).stdout)
    assert box.memory("cuda:0")["live_bytes"] == live
    assert box.json("summary")["notes"] == []


@pytest.mark.pytorch
def test_pytorchs_rocm_build_gets_tensors_on_hip_devices(box, python):
    [c10] = python.parents[1].glob("lib/*/site-packages/torch/lib/libc10.so")
    allocator = PROGRAMS / "libc10_hip.so"
    box.assert_lines_are(box.trace(python, SCRIPT, "rocm", c10, allocator).stdout)
    assert box.memory("hip:0", "driver")["live_bytes"] == 4 * MIB


def test_what_we_do_not_know_is_forwarded_untouched(box):
    box.env["LD_LIBRARY_PATH"] = f"{PROGRAMS}:{SIMGPU}"
    assert box.trace(PROGRAMS / "unknown_abi").stdout.splitlines() == [
        "14000 cuMemAlloc: wrapped",
        "15000 cuMemAlloc: untouched",
        "36",
        "13000 cuMemAllocSomehow: untouched",
        "36",
        "cuMemAlloc_v3: untouched",
        "15000 cuMemFree: wrapped",
        "0",
    ]
    [process] = box.json("summary")["processes"]
    assert (process["unknown_frees"], process["failed_frees"]) == (1, 0)
    assert (box.memory(None)["frees"], box.memory(None)["live_bytes"]) == (0, 100)


def test_calls_that_the_simulated_gpu_lacks_are_counted_too(box):
    box.env["LD_LIBRARY_PATH"] = str(PROGRAMS)
    box.trace(PROGRAMS / "rare_calls")
    changes = [f"{change['kind']}{change['bytes']}" for change in box.changes()]
    assert changes == ["+100", "+200", "+80", "-80", "+300", "+400", "-300", "-400"]
    rows = [row for entry in box.log() for row in entry.rows if row[0] == "~"]
    assert [(row[2], row[5]) for row in rows] == [("(4, 4)", "4-byte | imported")] * 2
    summary = box.json("summary")
    assert (summary["notes"], summary["processes"][0]["imported"][0]["peak_bytes"]) == ([], 80)
    assert box.memory("cuda:0")["peak_bytes"] == 1000
