"""What holds on any Metal device: the stand-in on Linux, and Apple's under scripts/test-macos."""

import re

from harness import PROGRAMS, parse_log

PROGRAM = PROGRAMS / "metal_basics"


def test_buffers_textures_and_parts_of_a_heap_count_on_their_lines(box):
    output = box.trace(PROGRAM).stdout
    assert output == box.run(PROGRAM).stdout
    box.assert_lines_are(output)


def test_only_what_was_not_released_stays_live(box):
    [kept] = re.findall(r"^kept (\d+)$", box.trace(PROGRAM).stdout, re.MULTILINE)
    memory = box.memory("metal:0")
    assert (memory["allocations"], memory["frees"], memory["live_bytes"]) == (4, 3, int(kept))


def test_the_collector_writes_the_devices_log(box):
    box.trace(PROGRAM)
    [log] = box.files("*-metal0-gpu_mem_track.txt")
    rows = [row for entry in parse_log(log.read_text()) for row in entry.rows]
    assert ("+", "1", "(2097152,)", "2.0", "newBufferWithLength", "bytes") in rows
