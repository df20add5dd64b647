"""CuPy's published wheels, on the simulated GPU."""

import pytest
from clients import Client, installed
from harness import MIB, PYTHON_PATH, prerequisite

pytestmark = pytest.mark.other_frameworks


@pytest.fixture(params=["13.6.0", "14.2.0"])
def run(request, tmp_path):
    python = installed(f"cupy-{request.param}") / "bin/python"
    return lambda case, **options: Client(tmp_path, python, "cupy_client.py", case, **options)


def test_blocks_and_segments_equal_the_pools_counters_and_have_their_lines_and_shapes(run):
    client = run("exact")
    client.assert_counters_agree()
    for point, devices in client.counters.items():
        reserved = client.bytes_by_device(point, "--layer", "driver")
        assert [reserved[it] for it in devices] == [it["total"] for it in devices.values()], point
    for label, block in {
        "matrix": ("cuda:0", "float32", [1000, 300]),
        "bytes": ("cuda:0", "int8", [77]),
        "kernel": ("cuda:0", "float32", [1000, 300]),
        "raw": ("cuda:0", None, None),
        "thread": ("cuda:0", "complex64", [3, 4, 5]),
        "other device": ("cuda:1", "float16", [1 << 20]),
    }.items():
        assert client.made_at(label, "threads") == [block]
    first = client.box.log("--device", "cuda:0")[0]
    assert first.rows == [("+", "1", "(1000, 300)", "1.1444", "CuPy", "float32")]
    assert first.tensors == 1.1


def test_the_programs_own_hooks_work_beside_ours_even_if_they_raise(run):
    client = run("own_hook")
    assert client.bytes_by_device("hooked") == {"cuda:0": 3072}
    assert client.summary["out_of_memory"] == []


def test_a_leak_is_found(run):
    assert run("leak").assert_leaks("leak", MIB)["shape"] == [512, 512]


def test_a_full_device_is_found(run):
    client = run("runs_out", status=1)
    assert client.assert_ran_out("runs out", "live_blocks", 8 << 30)["shape"] == [8, 1 << 30]
    assert "live blocks fill the device" in client.screen


def test_the_pools_own_limit_is_named(run):
    client = run("over_limit", status=1)
    assert [row["cause"] for row in client.summary["out_of_memory"]] == ["limit"]
    assert "CuPy's pool is at its limit" in client.screen


@pytest.mark.pytorch
def test_no_byte_counts_twice_beside_pytorch(run):
    torch = f"{prerequisite('CACHE')}/torch-for3.13"
    client = run("beside_torch", env={"PYTHONPATH": f"{PYTHON_PATH}:{torch}"})
    assert client.bytes_by_device("both") == {"cuda:0": (3 + 5 + 7) * MIB}


def test_a_late_start_sees_the_arrays_that_follow_it(run):
    client = run("starts_late", prefix=())
    assert [block["shape"] for block in client.blocks("end")] == [[64, 64]]
