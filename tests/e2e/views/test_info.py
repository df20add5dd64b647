"""`vramtrace info`, and the facts about devices that go into a trace."""

import json
import os
import platform
import shutil
import sys
from pathlib import Path

import pytest
from harness import MIB, PRODUCT, PROGRAMS, SIMGPU, VRAMTRACE, eventually, prefix, torch_python
from namespaces import new_host

NVIDIA = ("libcuda.so.1", "libnvidia-ml.so.1")
AMD = ("libamdhip64.so.6", "librocm_smi64.so.1")


def equip(box, *libraries):
    """Gives the machine these simulated libraries alone, and the tests' own Python."""
    (box.folder / "drivers").mkdir()
    for name in libraries:
        (box.folder / "drivers" / name).symlink_to(SIMGPU / name)
    box.env["LD_LIBRARY_PATH"] = str(box.folder / "drivers")
    box.env["PATH"] = f"{Path(sys.executable).parent}:{box.env['PATH']}"


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def test_with_no_gpu_it_says_so_and_describes_the_host(box):
    equip(box, *NVIDIA, *AMD)
    box.env |= {"SIMGPU_DEVICES": "0", "TMPDIR": str(box.folder)}
    result = box.run(VRAMTRACE, "info")
    assert "CPU: no GPU" in result.stdout
    assert result.stderr == ""
    info = box.json("info")
    assert (info["backend"], info["gpus"], info["driver_version"]) == ("cpu", [], None)
    assert info["os"].startswith(platform.freedesktop_os_release()["PRETTY_NAME"])
    assert platform.release() in info["kernel"]
    assert info["libc"] == os.confstr("CS_GNU_LIBC_VERSION")
    memory = info["host_memory"]
    assert f" {memory['total_bytes'] // 1024} kB" in Path("/proc/meminfo").read_text()
    assert 0 < memory["available_bytes"] < memory["total_bytes"]
    assert info["tracing"]["python"]["version"] == platform.python_version()
    assert [trial["works"] for trial in info["tracing"].values()] == [True, True, None]
    assert [entry.name for entry in box.folder.iterdir()] == ["drivers"]


@pytest.mark.pytorch
def test_gpus_are_numbered_and_described_as_pytorch_finds_them(box):
    box.env |= {"SIMGPU_DEVICES": "3", "SIMGPU_VISIBLE_DEVICES": "2,0"}
    *simulated, python = torch_python("NEWEST_TORCH")
    script = """import json, torch
print(json.dumps([torch.__version__] + [
    [f"cuda:{i}", p.name, f"{p.major}.{p.minor}", p.multi_processor_count, p.total_memory,
     f"GPU-{p.uuid}"] for i, p in enumerate(map(torch.cuda.get_device_properties, (0, 1)))]))"""
    version, *expected = json.loads(box.run(*simulated, python, "-c", script).stdout)
    info = json.loads(box.run(*simulated, VRAMTRACE, "info", "--json", "--python", python).stdout)
    keys = ("device", "name", "capability", "multiprocessors", "total_bytes", "id")
    assert [[gpu[key] for key in keys] for gpu in info["gpus"][:2]] == expected
    cuda = [gpu for gpu in info["gpus"] if gpu["backend"] == "cuda"]
    assert [gpu["temperature_celsius"] for gpu in cuda] == [42, 40, 41]
    assert cuda[2]["device"] is None
    assert info["tracing"]["torch"] == {
        "works": True,
        "problem": None,
        "version": version,
        "backend": "cuda",
        "sees_gpu": True,
    }


@pytest.mark.parametrize(
    ("libraries", "backend", "row"),
    [
        (
            NVIDIA,
            "CUDA 13.2, driver 580.65.06",
            "cuda:1 Simulated GPU 8.0 108 0 B 16.00 GiB 11% 41 C 62 W",
        ),
        (AMD, "ROCm 6.3, driver 6.10.5", "hip:1 Simulated AMD GPU 0 B 16.00 GiB 21% 51 C 91 W"),
        (AMD[:1], "ROCm 6.3", "hip:1 Simulated AMD GPU 16.00 GiB note: without ROCm SMI"),
        (NVIDIA[:1], "CUDA 13.2", "cuda:1 Simulated GPU 8.0 108 16.00 GiB note: without NVML"),
        (NVIDIA[1:], "CUDA, driver", "8.0 108 0 B 16.00 GiB 11% 41 C 62 W note: CUDA's library"),
    ],
)
def test_each_gpu_has_what_its_libraries_can_tell(box, libraries, backend, row):
    equip(box, *libraries)
    text = " ".join(box.view("info").split())
    assert f"Back end {backend}" in text
    assert row in text


def test_used_memory_is_that_of_other_processes(box):
    equip(box, *NVIDIA)
    box.env["SIMGPU_STATE"] = str(box.folder)
    script = f"""import ctypes as c
cuda, out = c.CDLL("libcuda.so.1"), c.byref(c.c_void_p())
assert cuda.cuInit(0) == cuda.cuCtxCreate_v2(out, 0, 1) == cuda.cuMemAlloc_v2(out, {8 * MIB}) == 0
input("held\\n")"""
    with box.start(sys.executable, "-c", script) as holder:
        assert holder.stdout.readline() == "held\n"
        assert [gpu["used_bytes"] for gpu in box.json("info")["gpus"]] == [0, 8 * MIB]
        holder.communicate("\n")


def test_gpus_without_a_working_driver_are_named_and_software_adapters_are_not(box):
    equip(box, *AMD)
    box.env["SIMGPU_DEVICES"] = "1"
    cards = {
        "0000:00:02.0": ("1234", "1111", "030000", "bochs-drm"),
        "0000:00:08.0": ("1414", "008e", "030200", "dxgkrnl"),
        "0000:01:00.0": ("10de", "2330", "030200", None),
        "0000:02:00.0": ("10de", "2684", "030000", "nouveau"),
        "0000:02:00.1": ("10de", "22ba", "040300", "snd_hda_intel"),
        "0000:03:00.0": ("1a03", "2000", "030000", "ast"),
        "0000:10:00.0": ("1002", "740f", "038000", "amdgpu"),  # The simulated one.
        "0000:20:00.0": ("1002", "74a1", "120000", "amdgpu"),
    }
    for address, (*numbers, driver) in cards.items():
        folder = box.folder / "sys/bus/pci/devices" / address
        lay_out(folder, dict(zip(("vendor", "device", "class"), (f"0x{n}" for n in numbers))))
        if driver:
            (folder / "driver").symlink_to(f"../../drivers/{driver}")
    node = "simd_count {}\nsimd_per_cu 4\ngfx_target_version {}\nlocation_id {}\ndomain 0".format
    nodes = {"0": node(0, 0, 0), "1": node(416, 90010, 0x1000), "2": node(1216, 90402, 0x2000)}
    lay_out(
        box.folder / "sys/class/kfd/kfd/topology/nodes",
        {f"{number}/properties": text for number, text in nodes.items()},
    )
    names = "1002  AMD\n\t2330  Not this\n10de  NVIDIA\n# A remark\n\t2330  GH100 [H100 SXM5 80GB]"
    lay_out(box.folder, {"share/misc/pci.ids": names})
    with new_host(box, "host") as host:
        host.shell("mount --bind sys /sys; mount --bind share/misc /usr/share/misc")
        info, text = host.json("info"), host.view("info")
    [gpu] = info["gpus"]
    assert (gpu["device"], gpu["capability"], gpu["multiprocessors"]) == ("hip:0", "gfx90a", 104)
    none, wrong, withheld = info["unusable_gpus"]
    assert (none["name"], none["kernel_driver"]) == ("NVIDIA GH100 [H100 SXM5 80GB]", None)
    assert wrong["reason"] == "its driver is nouveau, and it needs nvidia"
    assert withheld["pci_address"] == "0000:20:00.0"
    assert all(gpu["reason"] in text for gpu in info["unusable_gpus"])


def test_a_pytorch_that_cannot_be_imported_is_reported_with_its_error(box):
    equip(box)
    lay_out(box.folder, {"torch.py": "raise ImportError('libcudnn.so.9 is missing')"})
    box.env["PYTHONPATH"] = str(box.folder)
    trials = box.json("info")["tracing"]
    assert [trial["works"] for trial in trials.values()] == [True, True, False]
    assert trials["torch"]["problem"] == "ImportError: libcudnn.so.9 is missing"


def test_a_python_that_the_shim_cannot_enter_is_reported(box):
    equip(box)
    trial = box.json("info", "--python", PROGRAMS / "static_gpu_program")["tracing"]["python"]
    assert trial["works"] is False
    assert "statically linked" in trial["problem"]


@pytest.mark.parametrize(
    ("broken", "problem"), [("lib/libvramtrace.so", "cannot read"), ("", "libunwind.so.8")]
)
def test_a_broken_installation_is_reported(box, broken, problem):
    equip(box)
    for part in ("bin", "lib"):
        shutil.copytree(PRODUCT / part, box.folder / part)
    if broken:
        (box.folder / broken).unlink()
    else:
        (box.folder / "drivers/libunwind.so.8").symlink_to(SIMGPU / "libnvidia-ml.so.1")
    info = json.loads(box.run("bin/vramtrace", "info", "--json").stdout)
    assert info["tracing"]["native"]["works"] is False
    assert problem in info["tracing"]["native"]["problem"]


def test_without_a_temporary_folder_it_still_describes_the_machine(box):
    equip(box, *NVIDIA)
    box.env["TMPDIR"] = "/proc"
    info = box.json("info")
    assert info["backend"] == "cuda"
    assert "cannot create /proc/" in info["tracing"]["native"]["problem"]


def test_inside_a_traced_program_its_trials_stay_out_of_that_run(box):
    equip(box, *NVIDIA)
    trials = json.loads(box.trace(VRAMTRACE, "info", "--json").stdout)["tracing"]
    assert [trial["works"] for trial in trials.values()] == [True, True, None]
    assert box.files("*.vrt") == []


def test_with_the_machines_own_libraries_it_prints_json_and_nothing_else(box):
    """AMD's libraries are installed for the tests, and print errors when there is no driver."""
    equip(box)
    result = box.run(VRAMTRACE, "info", "--json")
    assert json.loads(result.stdout)["tracing"]["native"]["works"]
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("library", "api", "backend"), [("libcudart.so.12", "cuda", "cuda"), (AMD[0], "hip", "rocm")]
)
def test_a_trace_has_the_facts_of_a_device_that_is_first_used_at_its_very_end(
    box, how, library, api, backend
):
    script = f"""import ctypes as c, sys
gpu = c.CDLL("{library}")
for line in sys.stdin:
    assert gpu.{api}SetDevice(int(line)) == gpu.{api}Malloc(c.byref(c.c_void_p()), 1) == 0
    print("done", flush=True)"""

    def devices():
        return box.json("summary")["processes"][0]["devices"]

    with box.start(*prefix(how), sys.executable, "-c", script) as program:
        box.burst(program, 1)
        eventually(devices)
        program.communicate("0\n")
    keys = ("device", "name", "driver_version", "capability", "multiprocessors", "total_bytes")
    gpus = [gpu for gpu in box.json("info")["gpus"] if gpu["backend"] == backend]
    assert devices() == [{key: gpu[key] for key in keys} for gpu in gpus]
    assert devices()[1]["total_bytes"] == 16 << 30
