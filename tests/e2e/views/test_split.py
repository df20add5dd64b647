"""The summary's account of what nvidia-smi shows."""

import shutil

import pytest
from harness import MIB, PROGRAMS, SIMGPU, VRAMTRACE, eventually

CONTEXT = 300 * MIB


def hold(box, *command, until, **env):
    """Lets the program hold its memory until its split satisfies `until`, and returns that."""
    env |= {"SIMGPU_STATE": str(box.folder), "SIMGPU_CONTEXT_BYTES": str(CONTEXT)}

    def split():
        [process] = box.json("summary")["processes"]
        return process["split"][0]

    with box.start(VRAMTRACE, *command, env=env) as program:
        assert program.stdout.readline() == "holding\n"
        eventually(lambda: until(split()))
        _, errors = program.communicate()
    assert program.returncode == 0
    assert "Sanitizer" not in errors
    return split()


def library(box, name):
    path = box.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(PROGRAMS / "libholder.so", path)


def is_exact(split):
    return split["unexplained_is_exact"]


@pytest.mark.parametrize("order", ["0,1", "1,0"])
def test_the_parts_add_up_to_the_drivers_figure(box, order):
    libraries = library(box, "libnccl.so.2"), 64, library(box, "libcublas.so.12"), 16
    split = hold(
        box, PROGRAMS / "holders", *libraries, until=is_exact, SIMGPU_VISIBLE_DEVICES=order
    )
    assert split["direct"] == [
        {"library": "NCCL", "bytes": 64 * MIB},
        {"library": "cuBLAS", "bytes": 16 * MIB},
        {"library": "holders", "bytes": 4 * MIB},
    ]
    assert (split["unexplained_bytes"], split["cache_bytes"]) == (CONTEXT, 0)
    assert (split["device_used_bytes"], split["capacity_bytes"]) == (384 * MIB, 16 << 30)
    summary = box.view("summary")
    assert "nvidia-smi would show 384.0 MiB:\n     64.0 MiB  direct, by NCCL\n" in summary
    assert "300.0 MiB  no call explains: context, kernels\n" in summary
    host = box.json("summary")["processes"][0]["host_memory"]
    assert MIB < host["resident_bytes"] < 64 * MIB < host["virtual_bytes"]


def test_rocm_smi_gives_the_figure_for_hip(box):
    split = hold(box, PROGRAMS / "hip_holders", until=is_exact)
    assert (split["device"], split["unexplained_bytes"]) == ("hip:0", CONTEXT)
    assert "amd-smi would show 304.0 MiB" in box.view("summary")


@pytest.mark.parametrize("pids", ["host", "none"])
def test_where_the_driver_has_no_figure_for_the_process_the_summary_says_so(box, pids):
    program = PROGRAMS / "holders"
    split = hold(box, program, until=lambda split: split["device_used_bytes"], SIMGPU_PIDS=pids)
    assert (split["unexplained_bytes"], split["device_used_bytes"]) == (None, 304 * MIB)
    assert "the driver gives no figure for this process" in box.view("summary")


def test_without_nvml_the_summary_says_so(box):
    for name in ("libcuda.so.1", "libcudart.so.12"):
        shutil.copy(SIMGPU / name, box.folder)
    box.env["LD_LIBRARY_PATH"] = str(box.folder)
    hold(box, PROGRAMS / "holders", until=lambda _: "NVML is not there" in box.view("summary"))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("jax_plugins/xla_cuda12/xla_cuda_plugin.so", "XLA_PYTHON_CLIENT_ALLOCATOR=platform"),
        ("libtensorflow_framework.so.2", "TF_GPU_ALLOCATOR=cuda_malloc_async"),
    ],
)
def test_an_arena_gets_the_setting_that_shows_its_buffers(box, name, setting):
    box.trace(PROGRAMS / "holders", library(box, name), 12288)
    [note] = box.json("summary")["notes"]
    assert "took 12.00 GiB of cuda:0 in one block" in note
    assert note.endswith(setting)
    for file, size, env in [
        (name, 16, {}),
        ("libnccl.so.2", 12288, {}),
        (name, 12288, {"SINGLE_BUFFERS": "1"}),
    ]:
        box.trace(PROGRAMS / "holders", library(box, file), size, env=env)
        assert box.json("summary")["notes"] == []
