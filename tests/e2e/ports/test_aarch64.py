"""The aarch64 shim in real programs under qemu-user, read by this machine's analyzer."""

import re
import signal

import pytest
from harness import BUILD, MIB, VRAMTRACE, parse_log, prerequisite

CROSS = BUILD / "aarch64"
SHIM = CROSS / "lib/libvramtrace.so"


def emulated(program, *arguments, shim=SHIM, libunwind=True, options=()):
    libraries = [CROSS / "simgpu"]
    if libunwind:
        root = f"{prerequisite('CACHE')}/aarch64"
        libraries += [f"{root}/usr/lib/aarch64-linux-gnu", f"{root}/lib/aarch64-linux-gnu"]
    return [
        # This processor really signs return addresses, with a cipher that is quick to emulate.
        *("qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu", *options),
        *("-E", f"LD_PRELOAD={shim}", "-E", f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}"),
        CROSS / "programs" / program,
        *arguments,
    ]


def live_bytes(box):
    return [process["memory"][0]["live_bytes"] for process in box.json("summary")["processes"]]


def test_the_shim_is_for_aarch64_and_links_libc_alone(box):
    headers = box.run("readelf", "-hd", SHIM).stdout
    assert "AArch64" in headers
    assert re.findall(r"NEEDED.*\[(.*)\]", headers) == ["libc.so.6"]


def test_runtime_calls_count_once_and_return_as_without_us(box):
    output = box.trace(*emulated("runtime_calls")).stdout
    assert output == box.run(*emulated("runtime_calls", shim="")).stdout
    box.assert_lines_are(output)
    memory = box.memory("cuda:0")
    assert (memory["allocations"], memory["frees"], memory["failed"]) == (2, 1, 2)
    assert (memory["peak_bytes"], memory["live_bytes"]) == (MIB + 1000, 1000)
    [log] = box.files("*-cuda0-gpu_mem_track.txt")
    first = parse_log(log.read_text())[0]
    assert first.rows == [("+", "1", "(1048576,)", "1.0", "cudaMalloc", "bytes")]


@pytest.mark.parametrize(
    "route",
    ["linked"]
    + [f"dlsym{scope}" for scope in ("", "-default", "-next", "-self")]
    + [f"resolver{version}" for version in ("", "-v1", "-newest")],
)
def test_the_driver_is_seen_however_it_is_found(box, route):
    box.assert_lines_are(box.trace(*emulated("driver_calls", route)).stdout)
    memory = box.memory("cuda:0")
    assert (memory["frees"], memory["failed"], memory["live_bytes"]) == (1, 1, 777)


def test_dlsym_keeps_the_scope_of_its_caller(box):
    arguments = ("plugin_host", "close", *[CROSS / "programs/libplugin.so"] * 2)
    output = box.trace(*emulated(*arguments)).stdout
    assert output == box.run(*emulated(*arguments, shim="")).stdout
    box.assert_lines_are(output)


@pytest.mark.parametrize(
    ("program", "libunwind"),
    [
        ("odd_stacks", True),
        ("odd_stacks_no_records", True),
        ("odd_stacks_signed", True),
        # Frame records alone, as on macOS.
        ("odd_stacks", False),
        ("odd_stacks_signed", False),
    ],
)
def test_cached_stacks_stay_exact(box, program, libunwind):
    box.assert_lines_are(box.trace(*emulated(program, libunwind=libunwind)).stdout)


@pytest.mark.parametrize("libunwind", [True, False])
@pytest.mark.parametrize("program", ["many_threads", "many_threads_signed"])
def test_a_known_stack_is_not_unwound_again(box, program, libunwind):
    def probes(pairs):
        command = emulated(program, 1, pairs, libunwind=libunwind, options=["-strace"])
        return box.trace(*command).stderr.count("rt_sigprocmask(")

    assert 0 < probes(50) == probes(500)


def test_many_threads_lose_nothing(box):
    box.trace(*emulated("many_threads", 16, 2000), env={"VRAMTRACE_RING_SIZE": "16K"})
    summary = box.json("summary")
    assert (summary["complete"], summary["lost_events"], summary["notes"]) == (True, 0, [])
    memory = box.memory("cuda:0")
    assert (memory["allocations"], memory["frees"]) == (16 * 2001, 16 * 2000)
    assert memory["live_bytes"] == 16 * 256


def test_a_program_that_reuses_every_descriptor_finds_its_files_untouched(box):
    box.trace(*emulated("closes_descriptors"), env={"VRAMTRACE_RING_SIZE": "64K"})
    assert [path.read_text() for path in box.folder.glob("own*")] == ["mine"] * 16
    assert box.memory("cuda:0")["frees"] == 1100


# qemu cannot exec a program of its guest's, and does not pass on MADV_WIPEONFORK.
@pytest.mark.parametrize(
    ("ending", "status", "live"),
    [
        ("return", 3, [100]),
        ("wait-for-all", 3, [100]),
        ("_exit", 3, [MIB + 100]),
        ("quick_exit", 3, [MIB + 100]),
        ("fork", 3, [100, 200]),
        ("kill", -signal.SIGKILL, [MIB + 100]),
        ("failed-exec", -signal.SIGKILL, [MIB + 100]),
    ],
)
def test_any_end_keeps_every_event(box, ending, status, live):
    box.trace(*emulated("lifecycle", ending), status=status)
    assert live_bytes(box) == live
    assert box.json("summary")["complete"] == (status > 0)
    assert len(box.files("*.txt")) == len(live)


def test_a_living_process_is_known_by_its_lock(box):
    with box.start(VRAMTRACE, *emulated("lifecycle", "pause")) as program:
        assert program.stdout.readline() == "waiting\n"
        assert "still running" in box.view("summary")
        program.communicate("\n")
    assert live_bytes(box) == [300]
