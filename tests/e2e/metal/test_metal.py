"""The Metal hooks on an Objective-C stand-in, checked against what the test programs print."""

import re
import sys

import pytest
from harness import MIB, PROGRAMS, ROOT, line_of, parse_log

CALLS = ROOT / "tests/programs/metal/metal_calls.mm"
IMAGE = 4 * 256 * 100
STAND_INS_OWN_BYTES = 3 * MIB

LAYERS = {"plain": {}, "debug": {"MTL_DEBUG_LAYER": "1"}, "capture": {"MTL_CAPTURE_ENABLED": "1"}}


@pytest.fixture(params=LAYERS)
def layer(request):
    return LAYERS[request.param]


def trace_calls(box, group, env, how="launcher"):
    """The program cannot tell that it is traced, and every free finds its block."""
    output = box.trace(PROGRAMS / "metal_calls", group, env=env, how=how).stdout
    assert output == box.run(PROGRAMS / "metal_calls", group, env=env).stdout
    assert box.json("summary")["notes"] == []
    return output


def said(output, what):
    return int(re.search(rf"^{what} (\d+)$", output, re.MULTILINE)[1])


def totals(box, layer="in_use"):
    row = box.memory("metal:0", layer)
    return row["allocations"], row["frees"], row["peak_bytes"], row["live_bytes"]


def test_all_that_a_device_hands_out_counts_once_on_its_line(box, how, layer):
    output = trace_calls(box, "owned", layer, how)
    box.assert_lines_are(output)
    assert totals(box) == (9, 8, said(output, "device") - STAND_INS_OWN_BYTES, 2 * MIB)
    assert totals(box, "driver") == totals(box)

    [log] = box.files("*-metal0-gpu_mem_track.txt")
    entries = parse_log(log.read_text())
    assert entries[0].rows == [("+", "1", "(1048577,)", "1.0156", "newBufferWithLength", "bytes")]
    assert [entry.rows[0][2:5:2] for entry in entries[1:5]] == [
        ("(5,)", "newBufferWithBytes"),
        ("(100, 256)", "newTextureWithDescriptor"),
        ("(6, 100, 256)", "newSharedTextureWithDescriptor"),
        ("(40960,)", "newAccelerationStructureWithSize"),
    ]
    assert entries[-1].rows[0][:3] == ("-", "1", "(1048577,)")
    assert entries[-1].line == line_of(CALLS, "// The last reference.")


def test_the_devices_own_count_gives_what_no_call_explains(box, layer):
    trace_calls(box, "owned", layer)
    [split] = box.json("summary")["processes"][0]["split"]
    assert (split["unexplained_bytes"], split["unexplained_is_exact"]) == (
        STAND_INS_OWN_BYTES,
        True,
    )
    assert split["capacity_bytes"] == 6 << 30


def test_views_and_imports_add_no_bytes(box, layer):
    output = trace_calls(box, "without-bytes", layer)
    box.assert_lines_are(output)
    assert totals(box) == (1, 1, MIB, 0)
    [imported] = box.json("summary")["processes"][0]["imported"]
    assert (imported["peak_bytes"], imported["live_bytes"]) == (said(output, "imported"), 0)


def test_a_buffer_goes_with_its_last_view(box):
    trace_calls(box, "without-bytes", {})
    assert box.log()[-1].line == line_of(CALLS, "// It has kept the buffer.")


def test_host_pages_under_overlapping_buffers_count_once(box, layer):
    assert trace_calls(box, "host-pages", layer).count(f"deallocated {3 * MIB}") == 2
    assert totals(box) == (2, 2, 4 * MIB, 0)


def test_a_heap_is_reserved_and_its_parts_are_in_use(box, layer):
    output = trace_calls(box, "automatic-heap", layer)
    box.assert_lines_are(output)
    assert totals(box, "driver") == (1, 1, said(output, "heap"), 0)
    assert totals(box, "framework") == totals(box) == (5, 5, said(output, "used"), 0)
    assert box.memory("metal:0")["failed"] == 1
    [aliased] = [e for e in box.log() if e.line == line_of(CALLS, "// Makes room.")]
    assert aliased.rows[0][:3] == ("-", "1", f"({5 * MIB + 1},)")


def test_overlapping_parts_of_a_placement_heap_count_once(box, layer):
    trace_calls(box, "placement-heap", layer)
    assert totals(box) == (5, 5, 3 * MIB + IMAGE + MIB, 0)
    assert totals(box, "driver") == (1, 1, 8 * MIB, 0)
    assert box.log()[-1].rows[0][0] == "-"
    assert {change["line"] for change in box.changes() if change["kind"] == "-"} == {
        line_of(CALLS, "[object release];")
    }


def test_nil_and_exceptions_reach_the_program_and_take_nothing(box, layer):
    assert said(trace_calls(box, "failures", layer), "caught") == 1
    assert totals(box) == (2, 2, 3 * MIB, 0)
    assert box.memory("metal:0", "driver")["failed"] == 4
    failures = [change for change in box.changes() if change["kind"] == "!"]
    assert [change["bytes"] for change in failures[:2]] == [1 << 50] * 2
    assert failures[2]["shape"] == [MIB * MIB, 256]


@pytest.mark.parametrize(
    "route", ["default", "all", "display", "observer", "dlsym", "dlsym-default"]
)
def test_devices_are_seen_however_they_are_found(box, route, layer):
    box.assert_lines_are(box.trace(PROGRAMS / "metal_devices", route, env=layer).stdout)


def test_threads_that_release_one_anothers_resources_stay_exact(box, layer):
    output = box.trace(PROGRAMS / "metal_threads", 8, 3000, env=layer).stdout
    box.assert_lines_are(output)
    assert box.memory("metal:0")["live_bytes"] == said(output, "used")
    assert box.json("summary")["notes"] == []


def test_a_selector_that_cannot_be_hooked_is_reported(box):
    errors = box.trace(PROGRAMS / "metal_calls", "owned", env={"MTL_CAPTURE_ENABLED": "2"}).stderr
    assert "in a way that cannot be hooked" in errors
    assert totals(box) == (2, 1, 3 * MIB + (16 << 10), 2 * MIB)


def test_python_gets_its_own_lines_from_a_metal_that_it_loads(box):
    script = box.folder / "script.py"
    script.write_text(f"""\
from ctypes import CDLL, CFUNCTYPE, c_void_p as word
metal, objc = CDLL("{PROGRAMS}/libMetal.so"), CDLL("libobjc.so.4")
create, register = metal.MTLCreateSystemDefaultDevice, objc.sel_registerName
create.restype = register.restype = objc.objc_msg_lookup.restype = word
device, selector = word(create()), word(register(b"newBufferWithLength:options:"))
method = CFUNCTYPE(*[word] * 5)(objc.objc_msg_lookup(device, selector))
method(device, selector, 1 << 20, 0)
""")
    box.trace(sys.executable, script)
    [row] = box.json("lines")["lines"]
    assert (row["file"], row["line"], row["allocated_bytes"]) == (str(script), 7, MIB)


def test_without_metal_its_functions_are_not_found(box):
    probe = "import ctypes; print(hasattr(ctypes.CDLL(None), 'MTLCopyAllDevices'))"
    assert box.trace(sys.executable, "-c", probe).stdout == "False\n"
