"""Allocators that report through vramtrace.h."""

import sys

import pytest
from harness import BUILD, MIB, PROGRAMS, PYTHON_PATH, SOURCES, line_of

PROGRAM = PROGRAMS / "own_pool"


def line(label):
    return line_of(SOURCES / "marks/own_pool.c", f"/* {label} */")


def test_without_the_shim_the_header_does_nothing(box):
    assert box.run(PROGRAM).stdout == "active 0, errno 1, dlerror 0\n"
    assert list(box.folder.iterdir()) == []


def test_a_pools_blocks_are_in_use_and_its_segment_is_not(box, how):
    assert box.trace(PROGRAM, how=how).stdout == "active 1, errno 1, dlerror 0\n"
    rows = box.json("lines", "--device", "cuda:0")["lines"]
    assert [(row["line"], row["at_peak_bytes"], row["live_bytes"]) for row in rows] == [
        (line("second"), 2 * MIB, 2 * MIB),
        (line("first"), MIB, 0),
        (line("direct"), 1000, 1000),
    ]
    assert box.memory("cuda:0", "framework")["peak_bytes"] == 3 * MIB
    assert box.memory("cuda:0", "driver")["peak_bytes"] == 8 * MIB + 1000
    [split] = box.json("summary")["processes"][0]["split"]
    assert split["pools"] == [{"pool": "arena", "bytes": 3 * MIB}]
    assert split["direct"] == [{"library": "own_pool", "bytes": 1000}]
    assert split["cache_bytes"] == 5 * MIB

    *_, freed, failed = box.log("--device", "cuda:0")
    assert freed.line == line("free")
    assert freed.rows == [("-", "1", f"({MIB},)", "1.0", "arena", "bytes")]
    assert failed.rows[0][::5] == ("!", "bytes | out of memory")
    assert f"own_pool.c:{line('failed')}; arena was out of memory" in box.view("summary")


def test_a_segment_that_is_not_marked_is_never_added_to_its_blocks(box):
    box.trace(PROGRAM, "unmarked")
    memory = box.memory("cuda:0")
    assert (memory["peak_bytes"], memory["live_bytes"]) == (8 * MIB, 2 * MIB + 1000)
    assert box.memory("cuda:0", "driver")["live_bytes"] == 8 * MIB + 1000


def test_bad_reports_are_named_and_not_lost(box):
    box.trace(PROGRAM)
    summary = box.json("summary")
    assert summary["processes"][0]["unknown_frees"] == 1
    assert any("'typo' reports the device 'gpu0'" in note for note in summary["notes"])
    assert (box.memory(None)["live_bytes"], box.memory("cpu")["live_bytes"]) == (16, 8)


@pytest.mark.parametrize(
    "command",
    [(PROGRAM, "tensors"), (sys.executable, SOURCES / "marks/own_pool.py")],
    ids=["C", "Python"],
)
def test_blocks_have_shapes_names_and_categories_and_go_with_their_segment(box, command):
    box.env["PYTHONPATH"] = str(PYTHON_PATH)
    box.run(*command)
    assert list(box.folder.iterdir()) == []

    box.trace(*command)
    keys = "bytes", "dtype", "shape", "element_bytes", "name", "module_path", "category"
    assert [
        [block[key] for key in keys] for block in box.json("live", "--at", "full")["blocks"]
    ] == [
        [8192, "float16", [64, 32], 2, None, None, "kv_cache"],
        [2176, "q8_0", [64, 32], None, "layers.0.weight", "layers.0", "weights"],
        [512, None, None, None, None, None, "other"],
        [256, None, None, None, None, None, "other"],
    ]
    assert "q8_0[64, 32]" in box.view("live", "--at", "full")
    assert box.memory("cuda:0")["live_bytes"] == 0
    shape, category = box.json("summary")["notes"]
    assert "a shape that does not fit its block" in shape
    assert "the category 'wieghts'" in category


@pytest.mark.parametrize("language", [["cc", "-xc", "-std=c89"], ["c++", "-xc++", "-std=c++11"]])
def test_the_header_compiles_cleanly_by_itself(box, language):
    (box.folder / "user").write_text("#include <vramtrace.h>\nint main(void) { return 0; }\n")
    box.run(*language, f"-I{BUILD}/include", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "user")
