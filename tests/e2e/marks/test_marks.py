"""Marks and regions, from vramtrace.h, NVTX and ROCTX."""

import re
import shutil
import sys

import pytest
from harness import MIB, PROGRAMS, SIMGPU, SOURCES, VRAMTRACE, line_of

MARKS = PROGRAMS / "marks"
NVTX = PROGRAMS / "nvtx_ranges"
NVTX_REGIONS = {
    "pushed": (0, 0, 1),
    "wide é€😀": (0, 0, 2),
    "first": (0, 0, 3),
    "second": (0, 0, 4),
    "registered": (0, 0, 5),
    "outlives": (0, 0, 6),
}


def rows(box, *options):
    [process] = box.json("summary", *options)["processes"]
    return {row["name"]: row for row in process["regions"]}


def regions(box, *options):
    """Each region's bytes at its start, end and peak, in MiB."""
    return {
        name: tuple(row[f"{figure}_bytes"] / MIB for figure in ("start", "end", "peak"))
        for name, row in rows(box, *options).items()
    }


def live(box, moment):
    return [block["bytes"] // MIB for block in box.json("live", "--at", moment)["blocks"]]


def marks_in_log(box):
    return [
        re.search(r"  ((mark|start of|end of) '.*?')", entry.extras)[1]
        for entry in box.log("--marks")
        if "'" in entry.extras
    ]


def test_untraced_marks_do_nothing(box):
    assert box.run(MARKS).stderr == ""
    assert list(box.folder.iterdir()) == []


def test_each_region_has_its_own_start_end_and_peak(box, how):
    box.trace(MARKS, how=how)
    assert regions(box) == {"solve": (8, 11, 72), "step": (9, 10, 26), "unfinished": (11, 3, 11)}
    solve, step, unfinished = rows(box).values()
    assert (step["count"], step["change_bytes"], step["total_change_bytes"]) == (3, MIB, 3 * MIB)
    assert solve["start_us"] <= step["start_us"] <= step["end_us"] <= solve["end_us"]
    assert (unfinished["end_us"], unfinished["change_bytes"]) == (None, -8 * MIB)
    source = SOURCES / "marks/marks.c"
    assert (solve["file"], solve["line"]) == (str(source), line_of(source, '("solve");'))

    summary = box.view("summary")
    assert re.search(r"8.0 MiB +11.0 MiB +72.0 MiB +\+3.0 MiB +solve\n", summary)
    assert re.search(r"step +the highest of 3; \+3.0 MiB in all\n", summary)
    assert "unfinished (not ended)" in summary


def test_views_stop_at_a_mark_or_at_the_end_of_a_region(box):
    box.trace(MARKS)
    assert live(box, "start") == []
    assert live(box, "loaded") == [8]
    assert live(box, "step#2") == [8, 1, 1]
    assert live(box, "solve") == live(box, "mark:peak") == [8, 1, 1, 1]
    assert live(box, "peak") == [64, 8]
    assert box.json("live", "--at", "step")["notes"] == [
        "this is number 1 of the 3 times that 'step' came; --at 'step#N' picks one"
    ]
    [process] = box.json("summary", "--at", "loaded")["processes"]
    assert {row["peak_bytes"] for row in process["memory"]} == {8 * MIB}
    assert sum(row["live_bytes"] for row in box.json("lines", "--at", "step")["lines"]) == 9 * MIB
    assert box.log("--at", "loaded")[-1].allocated == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["live", "--at", "laoded"], "this run's marks include: .*loaded"),
        (["live", "--at", "step#4"], "'step' number 4, but the last is number 3"),
        (["lines", "--at", "peak"], "try: vramtrace live --at peak"),
    ],
)
def test_a_moment_that_is_not_there_is_refused(box, arguments, cause):
    box.trace(MARKS)
    errors = box.run(VRAMTRACE, *arguments, status=2).stderr
    assert re.search(cause, errors)
    assert "\033" not in errors


def test_the_log_nets_between_marks(box):
    box.trace(MARKS)
    steps = ["start of 'step'", "end of 'step'"] * 3
    expected = ["mark 'start'", "mark 'loaded'", "start of 'solve'", *steps, "end of 'solve'"]
    assert marks_in_log(box)[:10] == expected
    entries = box.log("--marks")
    changes = [[(row[0], float(row[3])) for row in entry.rows] for entry in entries[:5]]
    assert changes == [[], [("+", 8)], [], [], [("+", 1)]]
    assert "peak 72.0 Mb" in entries[3].extras
    assert entries[1].line == line_of(SOURCES / "marks/marks.c", '("loaded");')
    assert entries[-1].allocated == 3
    assert "mark '(no name)'" in marks_in_log(box)
    assert "\033" not in box.view("log", "--marks")


def test_ever_new_names_cost_no_more_than_a_note(box):
    box.trace(MARKS, 70_000)
    summary = box.json("summary")
    assert summary["complete"]
    [note] = summary["notes"]
    unlisted = int(re.search(r"([\d,]+) regions had ever new names", note)[1].replace(",", ""))
    assert unlisted + len(summary["processes"][0]["regions"]) == 70_003
    assert live(box, "batch 1") == [8, 1, 1, 1]
    assert len(box.view("summary").splitlines()) < 40


def test_nvtx_ranges_are_regions_and_the_program_sees_no_tool(box, how):
    assert box.trace(NVTX, how=how).stdout == box.run(NVTX).stdout == "depth -2\ndepth -2\n"
    assert regions(box) == NVTX_REGIONS
    source = SOURCES / "marks/nvtx_ranges.cc"
    assert rows(box)["first"]["line"] == line_of(source, '("first");')
    assert marks_in_log(box)[-3:] == ["mark 'narrow'", "mark 'wide'", "mark '(no name)'"]


def test_another_nvtx_tool_hears_all_that_it_would_have(box, how):
    box.env["NVTX_INJECTION64_PATH"] = str(PROGRAMS / "libnvtx_tool.so")
    alone = box.run(NVTX).stdout
    assert "tool: push 0x7 in 2" in alone
    assert box.trace(NVTX, how=how).stdout == alone
    assert regions(box) == NVTX_REGIONS


def test_an_nvtx_tool_that_is_broken_stays_so(box):
    box.env["NVTX_INJECTION64_PATH"] = str(PROGRAMS / "libroctx_library.so")
    assert box.trace(NVTX).stdout == box.run(NVTX).stdout
    assert regions(box) == {}


def test_roctx_ranges_are_regions_and_reach_their_library(box, how):
    box.env["LD_LIBRARY_PATH"] = f"{SIMGPU}:{PROGRAMS}"
    program = PROGRAMS / "roctx_ranges"
    assert box.trace(program, how=how).stdout == "depth 0\ndepth 0\nstop 0\nmark marked\n"
    assert regions(box) == {"linked": (0, 1, 1), "started": (1, 3, 3), "looked up": (3, 1, 3)}
    assert live(box, "marked") == [2, 1]


@pytest.mark.parametrize("program", ["nvtx_ranges", "roctx_ranges"])
def test_ranges_can_be_switched_off(box, program):
    box.env["LD_LIBRARY_PATH"] = f"{SIMGPU}:{PROGRAMS}"
    assert box.trace("--no-ranges", PROGRAMS / program).stdout == box.run(PROGRAMS / program).stdout
    assert regions(box) == {}


USERS_REGIONS = {"around": (0, 2, 2), "range after": (2, 2, 2), "region after": (2, 2, 2)}


def library_in(box, folder):
    (box.folder / folder).mkdir()
    shutil.copy(PROGRAMS / "libranged_library.so", box.folder / folder)
    box.env["LD_LIBRARY_PATH"] = f"{SIMGPU}:{box.folder / folder}"


@pytest.mark.parametrize("domain", ["TSL", "anything", ""])
def test_an_installed_library_finds_no_tool_and_has_no_regions(box, domain):
    library_in(box, "site-packages")
    command = PROGRAMS / "calls_ranged_library", domain
    assert box.trace(*command).stdout == box.run(*command).stdout
    assert regions(box) == USERS_REGIONS


def test_mine_claims_a_librarys_ranges(box):
    library_in(box, "site-packages")
    box.trace("--mine", "ranged_*.so", PROGRAMS / "calls_ranged_library", "anything")
    assert "pass 1" in regions(box)


@pytest.mark.parametrize("tool", ["", str(PROGRAMS / "libnvtx_tool.so")], ids=["alone", "tool"])
@pytest.mark.parametrize("domain", ["TSL", "NCCL"])
def test_a_known_librarys_domain_is_hidden_wherever_the_library_lies(box, domain, tool):
    library_in(box, "built")
    box.env |= {"NVTX_INJECTION64_PATH": tool} if tool else {}
    command = PROGRAMS / "calls_ranged_library", domain
    assert box.trace(*command).stdout == box.run(*command).stdout
    assert regions(box) == USERS_REGIONS


def test_no_flood_of_ranges_crowds_out_another_lines(box):
    library_in(box, "built")
    box.trace(PROGRAMS / "calls_ranged_library", "anything")
    assert USERS_REGIONS.items() <= regions(box).items()
    assert "region after" in box.view("summary")


def test_an_installed_librarys_roctx_ranges_are_no_regions(box):
    box.env["LD_LIBRARY_PATH"] = f"{SIMGPU}:{PROGRAMS}"
    (box.folder / "site-packages").mkdir()
    caller = box.folder / "site-packages/libkernels.so"
    source = 'int roctxRangePushA(const char*); int f() { return 1 + roctxRangePushA("x"); }'
    (box.folder / "f.c").write_text(source)
    box.run("cc", "-shared", "-fPIC", "f.c", "-o", caller, f"-L{PROGRAMS}", "-lroctx_library")
    script = (
        f"import ctypes as c; c.CDLL('{caller}').f();"
        "c.CDLL('libroctx_library.so').roctxRangePushA(b'mine');"
        "c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), 1)"
    )
    box.trace(sys.executable, "-c", script)
    assert list(regions(box)) == ["mine"]
