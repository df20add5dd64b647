"""C++ and CUDA programs get the right lines and bytes, by every route to the allocator."""

import re
import shutil

import pytest
from harness import MIB, PROGRAMS, SIMGPU, SOURCES, line_of, parse_log


@pytest.mark.parametrize(
    ("program", "vendor"),
    [
        ("runtime_calls", "cuda"),
        ("runtime_calls_13", "cuda"),
        ("runtime_calls_static_simulated", "cuda"),
        ("runtime_calls_fixed_address", "cuda"),
        ("hip_calls", "hip"),
    ],
)
def test_runtime_calls_count_once_and_return_as_without_us(box, how, program, vendor):
    output = box.trace(PROGRAMS / program, how=how).stdout
    assert output == box.run(PROGRAMS / program).stdout
    assert "too large: status 2, last error 2" in output
    box.assert_lines_are(output)

    first = box.memory(f"{vendor}:0")
    # A static runtime rejects a null pointer before the driver, where we would see it.
    assert first["failed"] == (1 if "static" in program else 2)
    assert (first["allocations"], first["frees"]) == (2, 1)
    assert (first["peak_bytes"], first["live_bytes"]) == (MIB + 1000, 1000)
    assert box.memory(f"{vendor}:0", "driver") == first | {"layer": "driver"}
    assert box.memory(f"{vendor}:1")["live_bytes"] == 4096
    [process] = box.json("summary")["processes"]
    assert (process["failed_frees"], process["unknown_frees"]) == (1, 0)

    [log] = box.files(f"*-{vendor}0-gpu_mem_track.txt")
    entries = parse_log(log.read_text())
    assert entries[0].rows == [("+", "1", "(1048576,)", "1.0", f"{vendor}Malloc", "bytes")]
    assert entries[2].rows[0][::5] == ("!", "bytes | error 2")
    assert entries[-1].rows[0][:3] == ("-", "1", "(1048576,)")
    assert entries[-1].line == line_of(SOURCES / "native/runtime_calls.cc", "API(Free)(first));")


@pytest.mark.parametrize(
    "route",
    [
        "linked",
        "dlsym",
        "dlsym-default",
        "dlsym-next",
        "dlsym-self",
        "resolver",
        "resolver-v1",
        "resolver-newest",
    ],
)
def test_the_driver_is_seen_however_it_is_found(box, route):
    box.assert_lines_are(box.trace(PROGRAMS / "driver_calls", route).stdout)
    memory = box.memory("cuda:0")
    assert (memory["frees"], memory["failed"], memory["live_bytes"]) == (1, 1, 777)
    assert box.log()[0].rows[0][4] == "cuMemAlloc"


@pytest.mark.parametrize("build", ["shared", "static_simulated", "unoptimized", "sanitized"])
def test_a_thrust_vector_goes_to_the_line_that_declares_it(box, how, build):
    box.assert_lines_are(box.trace(PROGRAMS / f"thrust_{build}", how=how).stdout)
    [log] = box.files("*-cuda0-gpu_mem_track.txt")
    entries = parse_log(log.read_text())
    assert {entry.file for entry in entries} == {str(SOURCES / "native/thrust_vectors.cu")}
    assert [row[0] for entry in entries for row in entry.rows] == list("++-+-+-++---")
    assert (entries[0].function, entries[0].allocated) == ("main", 4.0)
    assert "thrust::device_vector<float> values" in entries[0].extras
    assert "Grid::Grid" in [entry.function for entry in entries]


@pytest.mark.parametrize(("when", "live"), [("main", 0), ("exit", 1000)])
def test_a_context_that_goes_only_with_the_process_hides_no_leak(box, when, live):
    box.trace(PROGRAMS / "releases_at_exit", when)
    assert box.memory("cuda:0")["live_bytes"] == live


@pytest.mark.parametrize(("when", "live"), [("exit", 1000), ("again", 500)])
def test_without_libunwind_a_context_goes_only_if_the_program_goes_on(box, when, live):
    (box.folder / "libunwind.so.8").symlink_to(SIMGPU / "libnvidia-ml.so.1")
    libraries = f"LD_LIBRARY_PATH={box.folder}:{SIMGPU}"
    errors = box.trace("env", libraries, PROGRAMS / "releases_at_exit", when).stderr
    assert "libunwind.so.8 could not be loaded" in errors
    memory = box.memory("cuda:0")
    assert (memory["peak_bytes"], memory["live_bytes"]) == (1000, live)


def test_cached_stacks_stay_exact(box):
    box.assert_lines_are(box.trace(PROGRAMS / "odd_stacks").stdout)


def test_mine_claims_library_code_at_analysis_time(box):
    box.trace(PROGRAMS / "odd_stacks")
    [row] = box.json("lines", "--mine", "some_lib*.cc")["lines"]
    assert (row["file"], row["function"]) == ("/usr/include/some_library.cc", "Allocate")


@pytest.mark.parametrize("then", ["keep", "close"])
def test_two_runtimes_in_local_scopes_each_serve_their_own_callers(box, then):
    plugins = [PROGRAMS / f"libplugin{major}.so" for major in (12, 13, 12, 13)]
    output = box.trace(PROGRAMS / "plugin_host", then, *plugins).stdout
    assert output == box.run(PROGRAMS / "plugin_host", then, *plugins).stdout
    assert "found 1" not in output
    box.assert_lines_are(output)


def test_without_debug_info_there_is_a_function_and_a_hint(box):
    errors = box.trace(PROGRAMS / "runtime_calls_no_lines").stderr
    assert re.search(r"main \(runtime_calls_no_lines\+0x\w+\)", errors)
    assert "runtime_calls_no_lines has no line information; build it with -g" in errors
    rows = box.json("lines")["lines"]
    assert [(row["file"], row["line"], row["function"]) for row in rows] == [
        (None, None, "main")
    ] * 3


def test_a_stripped_program_gets_module_and_offset(box):
    box.trace(PROGRAMS / "runtime_calls_stripped")
    row = box.json("lines")["lines"][0]
    assert row["function"] == f"runtime_calls_stripped+{row['offset']}"
    # The same code with its line table still on says that the offset is the right one.
    place = box.run("addr2line", "-e", PROGRAMS / "runtime_calls", row["offset"]).stdout
    assert f":{line_of(SOURCES / 'native/runtime_calls.cc', '1 << 20)));')}" in place


def test_a_trace_needs_neither_the_program_nor_its_folder(box):
    program = shutil.copy(PROGRAMS / "runtime_calls", box.folder)
    box.trace(program)
    before = box.json("lines")
    [trace] = box.files("*.vrt")
    trace.rename(box.folder / "moved.vrt")
    (box.folder / "runtime_calls").unlink()
    assert box.json("lines", "moved.vrt") == before
    assert before["lines"][0]["source"].startswith('Show("first"')
