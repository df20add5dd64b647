"""What NVML, ROCm SMI and AMD SMI say of a device, in each way that one can be set up."""

import contextlib
import sys
import time

import pytest
from harness import MIB, SIMGPU, SOURCES, VRAMTRACE, eventually, torch_python
from namespaces import new_host

GIB = 1 << 30
CONTEXT = 300 * MIB
CUDA = ("libcudart.so.12", "cudaMalloc")
HIP = ("libamdhip64.so.6", "hipMalloc")
AMD_MONITORS = ["librocm_smi64.so.1", "libamd_smi.so.27"]


@pytest.fixture(autouse=True)
def _one_device(box):
    box.env |= {"SIMGPU_STATE": str(box.folder), "SIMGPU_CONTEXT_BYTES": str(CONTEXT)}
    box.env["SIMGPU_DEVICES"] = "1"


def install_only(box, *libraries):
    (box.folder / "drivers").mkdir()
    for name in libraries:
        (box.folder / "drivers" / name).symlink_to(SIMGPU / name)
    box.env["LD_LIBRARY_PATH"] = str(box.folder / "drivers")


def split(box):
    return box.json("summary")["processes"][0]["split"][0]


@contextlib.contextmanager
def holding(box, allocator, size, until="unexplained_is_exact"):
    """A program that holds a block, once that figure of its split is known."""
    script = SOURCES / "views/takes_what_it_is_told.py"
    with box.start(VRAMTRACE, sys.executable, script, *allocator) as program:
        box.burst(program, size)
        eventually(lambda: split(box)[until])
        yield program
        program.communicate()


def run_out(box, allocator, held, wanted):
    with holding(box, allocator, held) as program:
        box.burst(program, wanted)
    [verdict] = box.json("summary")["out_of_memory"]
    return verdict


def gpus(box, backend):
    return [gpu for gpu in box.json("info")["gpus"] if gpu["backend"] == backend]


def test_the_drivers_reserve_is_neither_used_nor_another_processes(box):
    box.env["SIMGPU_DRIVER_RESERVE"] = str(2 * GIB)
    [gpu] = gpus(box, "cuda")
    assert (gpu["used_bytes"], gpu["total_bytes"]) == (0, 18 * GIB)
    assert gpu["driver_reserve_bytes"] == 2 * GIB
    assert "108 0 B 2.00 GiB 18.00 GiB" in " ".join(box.view("info").split())

    verdict = run_out(box, CUDA, 15 * GIB, GIB)
    assert (verdict["cause"], verdict["others_bytes"]) == ("live_blocks", 0)
    assert (verdict["capacity_bytes"], verdict["driver_reserve_bytes"]) == (16 * GIB, 2 * GIB)
    line = "of 16.00 GiB (the driver keeps 2.00 GiB more): 15.00 GiB in use, 300.0 MiB context\n"
    assert line in box.view("summary")


def test_a_mig_slice_has_its_own_figures(box):
    box.env["SIMGPU_MIG"] = "1"
    verdict = run_out(box, CUDA, 15 * GIB, GIB)
    assert (verdict["capacity_bytes"], verdict["unexplained_bytes"]) == (16 * GIB, CONTEXT)
    [facts] = box.json("summary")["processes"][0]["devices"]
    assert (facts["capability"], facts["multiprocessors"]) == ("8.0", 42)

    ours, other = gpus(box, "cuda")
    assert (ours["device"], other["device"]) == ("cuda:0", None)
    assert ours["id"] != other["id"]
    for gpu in ours, other:
        assert gpu["id"].startswith("MIG-")
        assert (gpu["used_bytes"], gpu["temperature_celsius"]) == (0, 40)


def test_a_client_of_nvidias_mps_has_its_figure(box):
    box.env["SIMGPU_PIDS"] = "mps"
    with holding(box, CUDA, MIB):
        assert split(box)["unexplained_bytes"] == CONTEXT


def test_a_slow_monitor_is_left_alone_most_of_the_time(box):
    box.env["SIMGPU_MONITOR_MS"] = "10"
    start = time.monotonic()
    with holding(box, CUDA, MIB) as program:
        while time.monotonic() < start + 1:
            box.burst(program, 1)
    calls = (box.folder / "monitor-calls").stat().st_size
    # The first call also starts the library, so its time proves nothing.
    assert 2 <= calls <= 3 + (time.monotonic() - start) / 0.1


def test_amd_smi_serves_where_there_is_no_rocm_smi(box):
    install_only(box, HIP[0], "libamd_smi.so.27")
    text = " ".join(box.view("info").split())
    assert "ROCm 6.3, driver 6.19.4" in text
    assert "hip:0 Simulated AMD GPU 0 B 16.00 GiB 30% 60 C 120 W" in text
    verdict = run_out(box, HIP, 15 * GIB, GIB)
    assert (verdict["capacity_bytes"], verdict["unexplained_bytes"]) == (16 * GIB, CONTEXT)


def test_an_amd_smi_of_an_unknown_layout_is_asked_only_for_plain_numbers(box):
    install_only(box, HIP[0], "libamd_smi.so.27")
    box.env["SIMGPU_AMD_SMI_VERSION"] = "28"
    [gpu] = gpus(box, "rocm")
    assert (gpu["used_bytes"], gpu["temperature_celsius"], gpu["power_watts"]) == (0, 60, None)
    with holding(box, HIP, MIB, until="device_used_bytes"):
        assert (split(box)["capacity_bytes"], split(box)["unexplained_bytes"]) == (16 * GIB, None)


@pytest.mark.parametrize("monitor", AMD_MONITORS)
@pytest.mark.parametrize("carve_out", [0, 512 * MIB], ids=["discrete", "apu"])
def test_an_amd_gpu_has_the_memory_that_the_kernel_offers_hip(box, monitor, carve_out):
    install_only(box, HIP[0], monitor)
    box.env["SIMGPU_CARVE_OUT"] = str(carve_out)
    node = "class/kfd/kfd/topology/nodes"
    files = {
        f"{node}/0/properties": "simd_count 0\ngfx_target_version 0\nlocation_id 0",
        f"{node}/0/mem_banks/0/properties": f"heap_type 0\nsize_in_bytes {128 * GIB}",
        f"{node}/1/properties": "simd_per_cu 2\ngfx_target_version 110501\nlocation_id 4096",
        f"{node}/1/mem_banks/0/properties": f"heap_type 1\nsize_in_bytes {16 * GIB}",
        "bus/pci/devices/0000:10:00.0/mem_info_vram_total": carve_out or 16 * GIB,
    }
    for name, text in files.items():
        (box.folder / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / "sys" / name).write_text(f"{text}\n")
    with new_host(box, "host") as host:
        host.shell("mount --bind sys /sys")
        assert gpus(host, "rocm")[0]["total_bytes"] == 16 * GIB
        verdict = run_out(host, HIP, 15 * GIB, GIB)
        assert split(host)["device_used_bytes"] == 15 * GIB + CONTEXT
    assert (verdict["cause"], verdict["capacity_bytes"]) == ("live_blocks", 16 * GIB)
    assert (verdict["unexplained_bytes"], verdict["others_bytes"]) == (CONTEXT, 0)


def test_managed_memory_alone_gets_its_device_sampled(box):
    script = f"""import ctypes as c
hip, out = c.CDLL("{HIP[0]}"), c.byref(c.c_void_p())
assert hip.hipMallocManaged(out, 100, 1) == 0
assert hip.hipMalloc(out, c.c_size_t({17 * GIB})) != 0"""
    box.trace(sys.executable, "-c", script)
    [facts] = box.json("summary")["processes"][0]["devices"]
    assert (facts["device"], facts["total_bytes"]) == ("hip:0", 16 * GIB)


@pytest.mark.pytorch
def test_tensors_in_a_managed_pool_are_not_in_what_nvidia_smi_shows(box):
    script = SOURCES / "pytorch/torch_managed_pool.py"
    with box.start(VRAMTRACE, *torch_python("NEWEST_TORCH"), script) as program:
        theirs = int(program.stdout.readline())
        eventually(lambda: split(box)["unexplained_is_exact"])
        program.communicate()
    assert box.memory("cuda:0")["peak_bytes"] == theirs == 84 * MIB
    summary = box.view("summary")
    assert "nvidia-smi would show 320.0 MiB" in summary
    assert "its blocks also lie in up to 64.0 MiB of managed memory" in summary


def trace_runtime(box, script, **settings):
    start = "import ctypes as c; cuda = c.CDLL('libcudart.so.12'); at = c.byref(c.c_void_p())\n"
    return box.trace(sys.executable, "-c", start + script, env=settings).stderr


def test_a_context_that_no_sample_has_seen_does_not_make_a_full_device_a_limit(box):
    script = "while cuda.cudaMalloc(at, 100 << 20) == 0: pass"
    del box.env["SIMGPU_STATE"]
    trace_runtime(box, script)
    assert [row["cause"] for row in box.json("summary")["out_of_memory"]] == ["live_blocks"]


def test_an_idle_context_of_a_python_without_pytorch_gets_no_advice_about_it(box):
    script = "cuda.cudaMalloc(at, 64); cuda.cudaSetDevice(1); cuda.cudaFree(0)"
    summary = trace_runtime(box, script, SIMGPU_DEVICES="2")
    assert "with CUDA_VISIBLE_DEVICES" in summary
    assert "torch" not in summary
