"""Each export, read back by the program that it is for."""

import collections
import csv
import io
import json
import pickle
import re
from xml.etree import ElementTree

import pytest
from harness import MIB, PROGRAMS, SOURCES, VRAMTRACE, Sandbox, line_of, torch_python
from shown import (
    JOB,
    ODD_FILE,
    ODD_MARKS,
    ODD_SOURCE,
    PYTHON,
    SHOWN,
    consumer,
    place,
    trace_odd_names,
)

STEPS = 30
FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("job"))
    box.trace(*PYTHON, JOB, STEPS)
    return box


def by_place(box, figure):
    return {
        f"{row['file'].rpartition('/')[2]}:{row['line']}": row[figure]
        for row in box.json("lines")["lines"]
        if row[figure]
    }


def pprof(box, *options):
    """Runs pprof, and returns its total and its figure for each line."""
    unit = [] if any("objects" in option for option in options) else ["-unit=B"]
    command = "go", "tool", "pprof", "-top", "-lines", "-nodefraction=0", *unit, *options
    result = box.run(*command, "vramtrace.pprof", env={"HOME": str(box.folder)})
    assert result.stderr == ""
    rows = re.findall(r"% +(\d+)B? +[\d.e-]+%  .*/(\S+:\d+)$", result.stdout, re.MULTILINE)
    total = re.search(r"of (\d+)B? total", result.stdout)[1]
    return int(total), {where: int(figure) for figure, where in rows}


@pytest.mark.parametrize(
    ("options", "figure"),
    [
        ([], "at_peak_bytes"),
        (["-sample_index=inuse_space"], "live_bytes"),
        (["-sample_index=alloc_space"], "allocated_bytes"),
        (["-sample_index=alloc_objects"], "allocations"),
    ],
)
def test_pprof_has_each_lines_figures(job, options, figure):
    assert job.run(VRAMTRACE, "export", "--to", "pprof").stderr.endswith("wrote vramtrace.pprof\n")
    expected = by_place(job, figure)
    total, lines = pprof(job, *options)
    assert total == sum(expected.values())
    assert {where: lines[where] for where in expected} == expected


def test_pprof_opens_on_the_moment_that_was_asked_for(job):
    job.view("export", "--to", "pprof", "--at", "loaded")
    total, lines = pprof(job)
    assert total == lines[place("The weights.")] == 16 * MIB


@pytest.mark.parametrize(("moment", "figure"), [("peak", "at_peak_bytes"), ("end", "live_bytes")])
def test_flamegraph_pl_draws_the_folded_stacks(job, moment, figure):
    job.view("export", "--to", "folded", "--at", moment, "-o", "stacks")
    picture = job.run("perl", FLAME_GRAPH, "--minwidth", 0, "stacks")
    assert picture.stderr == ""
    boxes = re.findall(r"<title>(.*) \(([\d,]+) samples", picture.stdout)
    sizes = {name: int(size.replace(",", "")) for name, size in boxes}
    expected = by_place(job, figure)
    assert sizes["all"] == sum(expected.values())
    for where, size in expected.items():
        assert [sizes[name] for name in sizes if name.endswith(f"/{where})")] == [size]


def test_a_folded_stack_goes_from_python_into_native_code(job):
    [line] = job.view("export", "--to", "folded", "--at", "loaded").splitlines()
    names = [frame.split(" (")[0] for frame in line.split(";")]
    assert names[:4] == ["cuda:0", "<module>", "take", "reserve"]
    assert "ffi_call" in names[4:]
    assert "_PyEval" not in line


def read_perfetto(box, *options):
    """The events of each track, by Perfetto's own schema."""
    schema = consumer("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    box.view("export", "--to", "perfetto", *options)
    data = (box.folder / "vramtrace.pftrace").read_bytes()
    trace = schema.Trace.FromString(data)
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == len(data)
    tracks, events = {}, collections.defaultdict(list)
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in tracks
            assert not track.parent_uuid or track.parent_uuid in tracks
            tracks[track.uuid] = track
        else:
            events[packet.track_event.track_uuid].append((packet.timestamp, packet.track_event))
    named = collections.defaultdict(list)
    for uuid, timed in events.items():
        times = [time for time, _ in timed]
        assert times == sorted(times)
        counts = {event.type == event.TYPE_COUNTER for _, event in timed}
        assert counts == {tracks[uuid].counter.unit == schema.CounterDescriptor.UNIT_SIZE_BYTES}
        named[tracks[uuid].name].append([event for _, event in timed])
    return named


def test_perfetto_has_every_change_region_and_mark(job):
    tracks = read_perfetto(job)
    memory = job.memory("cuda:0")
    [values] = [[event.counter_value for event in track] for track in tracks["cuda:0 in use"]]
    assert len(values) == memory["allocations"] + memory["frees"]
    assert (max(values), values[-1]) == (memory["peak_bytes"], memory["live_bytes"])
    outer, inner = tracks["regions"]
    assert [event.name for event in outer[::2]] == ["training"]
    assert [event.name for event in inner[::2]] == [f"step {number}" for number in range(STEPS)]
    kinds = [outer[0].TYPE_SLICE_BEGIN, outer[0].TYPE_SLICE_END]
    assert [event.type for event in outer + inner] == kinds * (STEPS + 1)
    [[mark]] = tracks["marks"]
    assert (mark.type, mark.name) == (mark.TYPE_INSTANT, "loaded")
    assert mark.debug_annotations[0].string_value.endswith(place('mark("loaded")'))


def test_perfetto_has_a_counter_for_each_group(job):
    tracks = read_perfetto(job, "--by", "shape")
    highest = {
        name.rpartition(", ")[2]: max(event.counter_value for event in track)
        for name, [track, *_] in tracks.items()
        if name.startswith("cuda:0 cudaMalloc, ")
    }
    sizes = {"4.0 MiB": 4 * MIB, "16.0 MiB": 16 * MIB, "100.0 MiB": 100 * MIB}
    assert highest == sizes | {"1.0 KiB": STEPS * 1024}


def test_pprof_by_line_has_each_line_and_no_caller(job):
    job.view("export", "--to", "pprof", "--by", "line")
    assert pprof(job)[1] == by_place(job, "at_peak_bytes")


def test_perfetto_keeps_ranks_apart_and_shows_a_failure(box):
    for rank in range(2):
        box.trace("--job", "one", *PYTHON, JOB, 3, 1 + rank, 1 << 20, env={"RANK": str(rank)})
    tracks = read_perfetto(box)
    peaks = [max(event.counter_value for event in track) for track in tracks["cuda:0 reserved"]]
    assert peaks == [117 * MIB + 2048, 118 * MIB + 2048]
    assert [event.name for [event] in tracks["failures"]] == ["1.00 TiB failed on cuda:0"] * 2


def read_csv(box, *options):
    return list(csv.DictReader(io.StringIO(box.view("export", "--to", "csv", *options))))


def test_the_rows_of_the_csv_add_up_to_the_totals(job):
    rows = read_csv(job)
    held, allocated = 0, collections.Counter()
    for row in rows:
        if row["event"] == "alloc":
            held += int(row["bytes"])
            allocated[f"{JOB.name}:{row['line']}"] += int(row["bytes"])
        elif row["event"] == "free":
            held -= int(row["bytes"])
        assert row["live_bytes"] == (str(held) if row["device"] else "")
    assert held == job.memory("cuda:0")["live_bytes"]
    assert allocated == by_place(job, "allocated_bytes")
    assert [row["event"] for row in rows[:4]] == ["alloc", "mark", "begin", "begin"]
    assert [row["event"] for row in read_csv(job, "--at", "loaded")] == ["alloc", "mark"]


def test_no_cell_of_the_csv_is_a_formula(box):
    trace_odd_names(box)
    rows = read_csv(box)
    assert (rows[0]["file"], rows[0]["source"]) == (str(box.folder / ODD_FILE), ODD_SOURCE)
    names = [row["name"] for row in rows if row["event"] == "mark"]
    assert names == [f"'{name}" for name in ODD_MARKS[:-1]] + ODD_MARKS[-1:]


def test_the_markdown_of_a_diff_is_a_table_of_text(box):
    box.trace(*PYTHON, "-c", "import tinygpu; tinygpu.take(1000)")
    trace_odd_names(box)
    result = box.run(VRAMTRACE, "diff", "--markdown", "--fail-over", "5%", status=1)
    page = consumer("cmarkgfm").github_flavored_markdown_to_html(result.stdout)
    root = ElementTree.fromstring(f"<body>{page}</body>")
    assert root.findtext("h3") == "vramtrace: cuda:0  peak 1000 B -> 4.0 KiB (+3.0 KiB, +310.1%)"
    assert root.findtext("p/strong") == "FAIL:"
    rows = [["".join(cell.itertext()) for cell in row] for row in root.iterfind("table/tbody/tr")]
    assert rows[0] == ["+4.0 KiB", "-", "4.0 KiB", "", f"{ODD_FILE}:3 (new)", ODD_SOURCE]
    assert len(rows) == len(box.json("diff")["lines"])
    tags = {element.tag for element in root.iter()}
    assert tags == {
        "body",
        "h3",
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
    }


VIEWER = """
import json, pickle, sys
from torch.cuda import _memory_viz as viewer
snapshots = [pickle.load(open(name, "rb")) for name in sys.argv[1:]]
print(json.dumps([
    [viewer.segsum(one), viewer.trace(one), viewer.memory(one, str), viewer.trace_plot(one)[:99]]
    for one in snapshots
]))
"""


def view_in_torch(box, *files):
    return json.loads(box.run(*torch_python("NEWEST_TORCH"), "-c", VIEWER, *files).stdout)


def load(box, name):
    return pickle.loads((box.folder / name).read_bytes())


@pytest.mark.pytorch
def test_the_snapshot_equals_pytorchs_own_and_its_viewer_reads_it(box):
    script = SHOWN / "snapshots.py"
    box.trace(*torch_python("NEWEST_TORCH"), script)
    box.view("export", "--to", "torch", "-o", "ours.pickle")
    ours, theirs = load(box, "ours.pickle"), load(box, "theirs.pickle")

    def layout(snapshot):
        keys = "address", "total_size", "allocated_size", "segment_type", "stream"
        return sorted(
            (
                [segment[key] for key in keys],
                [(block["address"], block["size"], block["state"]) for block in segment["blocks"]],
            )
            for segment in snapshot["segments"]
        )

    def history(snapshot):
        entries = snapshot["device_traces"][0]
        return [
            (entry["action"], entry["addr"]) for entry in entries if entry["action"] != "snapshot"
        ]

    assert layout(ours) == layout(theirs)
    assert history(ours) == history(theirs)
    (summary, trace, stacks, _), (their_summary, *_) = view_in_torch(
        box, "ours.pickle", "theirs.pickle"
    )
    assert summary == their_summary
    assert f"{len(history(ours))} entries" in trace
    assert f"{script.name}:{line_of(script, 'optimizer.step()')}:<module>" in stacks
    sizes = [int(line.rpartition(" ")[2]) for line in stacks.splitlines() if ";active_" in line]
    assert sum(sizes) == box.memory("cuda:0")["live_bytes"]


@pytest.mark.pytorch
def test_pytorchs_viewer_reads_a_failure_and_a_program_without_pytorch(box):
    small = {"SIMGPU_CAPACITY": str(256 * MIB)}
    box.trace(*torch_python("NEWEST_TORCH"), SOURCES / "views/crowding.py", "fragments", env=small)
    box.view("export", "--to", "torch", "--at", "oom", "-o", "oom.pickle")
    box.trace(PROGRAMS / "forgetful_solver", 3)
    box.view("export", "--to", "torch", "--at", "peak", "-o", "native.pickle")
    (_, trace, _, _), (_, _, stacks, _) = view_in_torch(box, "oom.pickle", "native.pickle")
    assert "raise OutOfMemoryError # 16.0MiB requested" in trace.splitlines()[-2]
    sizes = [int(line.rpartition(" ")[2]) for line in stacks.splitlines()]
    assert sum(sizes) == box.memory("cuda:0")["peak_bytes"]


def test_a_long_history_is_cut_with_a_warning(box):
    with box.start(VRAMTRACE, "--no-log", PROGRAMS / "bursts") as program:
        program.communicate("50001\n")
    result = box.run(VRAMTRACE, "export", "--to", "torch")
    assert "the last 100,000 of 100,002 changes" in result.stderr
    [entries] = load(box, "vramtrace.pickle")["device_traces"]
    assert sum(entry["action"] == "alloc" for entry in entries) == 50_000


def test_a_failed_export_says_why_and_spares_the_old_file(job):
    job.view("export", "--to", "torch", "-o", "old")
    old = (job.folder / "old").read_bytes()
    result = job.run(VRAMTRACE, "export", "--to", "torch", "--at", "oom", "-o", "old", status=2)
    assert "ran out of memory" in result.stderr
    assert (job.folder / "old").read_bytes() == old
    result = job.run(VRAMTRACE, "export", "--to", "csv", "-o", "/dev/full", status=2)
    assert result.stderr == "vramtrace: cannot write to /dev/full: No space left on device\n"
