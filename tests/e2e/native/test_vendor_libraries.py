"""NVIDIA's and AMD's own libraries, as far as they go without a GPU."""

from pathlib import Path

import pytest
from harness import PROGRAMS, SIMGPU, prerequisite


def use_nvidias_runtimes(box, simulated_driver):
    libraries = box.folder / "libraries"
    libraries.mkdir()
    for major in (12, 13):
        name = f"libcudart.so.{major}"
        (libraries / name).symlink_to(Path(prerequisite(f"CUDA{major}_ROOT"), "lib64", name))
    if simulated_driver:
        (libraries / "libcuda.so.1").symlink_to(SIMGPU / "libcuda.so.1")
    box.env["LD_LIBRARY_PATH"] = str(libraries)


@pytest.mark.parametrize("program", ["runtime_takes_wrappers", "runtime_takes_wrappers_static"])
def test_nvidias_runtime_takes_our_wrappers(box, program):
    use_nvidias_runtimes(box, simulated_driver=True)
    report = "cuMemAlloc_v2 held {0}\ncuMemFree_v2 held {0}\n"
    assert box.run(PROGRAMS / program).stdout == report.format("libcuda.so.1")
    assert box.trace(PROGRAMS / program).stdout == report.format("libvramtrace.so")


@pytest.mark.parametrize("simulated_driver", [False, True])
@pytest.mark.parametrize("build", ["", "_13", "_static_nvidia"])
def test_nvidias_runtime_returns_the_same_under_the_shim(box, how, build, simulated_driver):
    use_nvidias_runtimes(box, simulated_driver)
    program = PROGRAMS / f"runtime_calls{build}"
    output = box.run(program).stdout
    assert box.trace(program, how=how).stdout == output
    if simulated_driver:
        assert "first: status 801" in output  # It wants the driver's private tables.
    if simulated_driver and "static" not in build:
        assert box.memory(None)["failed"] == 5


def test_amds_runtime_returns_the_same_under_the_shim(box, how):
    # The program was linked to the stand-in, whose soname is ROCm 5's.
    (box.folder / "libamdhip64.so.5").symlink_to(prerequisite("HIP_LIBRARY"))
    box.env["LD_LIBRARY_PATH"] = str(box.folder)
    output = box.run(PROGRAMS / "hip_calls").stdout
    assert box.trace(PROGRAMS / "hip_calls", how=how).stdout == output
    [process] = box.json("summary")["processes"]
    calls = [
        row["failed"] + row["allocations"] for row in process["memory"] if row["layer"] == "driver"
    ]
    assert sum(calls) >= 4
