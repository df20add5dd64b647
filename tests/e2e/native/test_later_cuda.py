"""Calls, locations and errors that later releases of CUDA have added."""

import pytest
from harness import MIB, PROGRAMS


def trace(box, case, major=13):
    box.trace(PROGRAMS / f"later_calls_cuda{major}", case, env={"SIMGPU_DRIVER_VERSION": "13050"})
    assert box.json("summary")["notes"] == []


def counts(box, device):
    memory = box.memory(device)
    return memory["allocations"], memory["frees"], memory["live_bytes"]


def test_a_node_from_the_third_version_of_the_call_counts(box):
    trace(box, "node")
    assert counts(box, "cuda:0") == (1, 0, MIB)


def test_a_locality_domain_is_on_its_device_and_not_the_current_one(box):
    trace(box, "domain")
    assert counts(box, "cuda:1") == (3, 0, 7 * MIB)


def test_a_graph_that_is_captured_again_allocates_once(box):
    trace(box, "recapture")
    assert counts(box, "cuda:0") == (1, 1, 0)


@pytest.mark.parametrize(("case", "major"), [("edges", 12), ("edges", 13), ("edges-driver", 13)])
def test_a_free_after_an_edge_with_data_is_captured_and_leaves_no_error(box, case, major):
    trace(box, case, major)
    assert counts(box, "cuda:0") == (1, 1, 0)


def test_an_imported_multicast_object_that_has_no_properties_is_in_no_total(box):
    box.env["LD_LIBRARY_PATH"] = str(PROGRAMS)
    box.trace(PROGRAMS / "rare_calls", "import-multicast")
    summary = box.json("summary")
    [imported] = summary["processes"][0]["imported"]
    assert (imported["peak_bytes"], summary["notes"]) == (4096, [])
    assert box.memory("cuda:0", "driver")["peak_bytes"] == 300
