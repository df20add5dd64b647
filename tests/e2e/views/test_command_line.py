"""Options, selection, and what bad input gets."""

import json
import os
import pickle
import re
import shutil
import sys

import pytest
from harness import MIB, PRODUCT, PROGRAMS, ROOT, SHIM, VRAMTRACE, parse_log

PROGRAM = PROGRAMS / "runtime_calls"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["no-such-program"], 127, "cannot run no-such-program: command not found"),
        (["./text"], 126, "cannot run ./text: Permission denied"),
        (["text"], 127, "command not found; try ./text"),
        (["-o", "/proc/runs", "true"], 2, "cannot create a run in /proc/runs: "),
        (["-o", "text", "true"], 2, "cannot create a run in text: Not a directory"),
        (["--ring-dir", "text", "true"], 2, "Not a directory"),
        (["--keeper-time", "0.5", "true"], 2, "is '0.5', which is not a whole number of seconds"),
        (["--ring-size", "big", "true"], 2, "VRAMTRACE_RING_SIZE is 'big', which is not a size"),
        (["--frobnicate", "true"], 2, "--frobnicate"),
        (["A=0", "true"], 127, "set the variable first: A=0 vramtrace ..."),
        (["python a.py --n 1"], 127, "leave out the quotes: vramtrace python a.py --n 1"),
        (["run", "--", "/bin/true | cat"], 127, "write: vramtrace sh -c '...'"),
        (["-m", "pkg.train", "--n", "1"], 2, "write: vramtrace python -m pkg.train --n 1"),
        (["--ops", "-m", "pkg"], 2, "write: vramtrace python -m pkg"),
        (["train.py"], 127, "try: vramtrace python train.py"),
        (["./train.py"], 126, "Permission denied; try: vramtrace python ./train.py"),
        (["run"], 2, "no command to trace"),
        ([], 2, "no command to trace"),
        (["top"], 2, "cannot open vramtrace-runs: No such file or directory"),
        (["top", "text"], 2, "text is not a vramtrace trace"),
        (["export"], 2, "export needs --to, with perfetto, pprof, torch, folded or csv"),
        (["export", "--to", "xml"], 2, "--to is 'xml', but must be perfetto,"),
        (["export", "--to", "csv", "--at", "peak"], 2, "csv takes only a mark for --at"),
        (["report", "-o", "no/page.html"], 2, "cannot create no/page.html: there is no such"),
        (["report", "-o", "pid1.vrt"], 2, "would pass for a trace or overwrite one"),
        (["report", "-o", ""], 2, "-o is empty"),
        (["diff", "--html", "--json"], 2, "excludes"),
        (["sumary", "--json"], 127, "command not found; did you mean vramtrace summary?"),
        (["ifno"], 127, "did you mean vramtrace info?"),
        (["help"], 127, "did you mean vramtrace --help?"),
        (["info", "--python", "missing"], 2, "cannot run missing: there is no such program"),
        (["--verison"], 2, "did you mean vramtrace --version?"),
        (["--nativ", "true"], 2, "did you mean --native?"),
        (["summary", "--fail-ovr=1GiB"], 2, "did you mean --fail-over?"),
        (["summary", "text"], 2, "text is not a vramtrace trace"),
        (["log", "empty"], 2, "empty is not a vramtrace trace: it is empty"),
        (["lines", "newer"], 2, "newer has trace format 99"),
        (["lines", "older"], 2, "older has trace format 2, which is too old"),
        (["lines", "missing"], 2, "cannot open missing: No such file or directory"),
        (["summary"], 2, "cannot open vramtrace-runs: No such file or directory"),
        (["summary", "."], 2, ". holds no vramtrace run or trace"),
        (["log", "--device", "gpu"], 2, "--device is 'gpu', which is not a device"),
        (["log", "--layer", "top"], 2, "--layer is 'top'"),
        (["log", "--pid", "me"], 2, "--pid"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(box, arguments, status, message):
    (box.folder / "text").write_text("This is no trace, and no program either.\n")
    (box.folder / "empty").touch()
    (box.folder / "train.py").touch()
    (box.folder / "newer").write_bytes(b"\x89VRTRACE" + (99).to_bytes(4, "little"))
    (box.folder / "older").write_bytes(b"\x89VRTRACE" + (2).to_bytes(4, "little"))
    result = box.run(VRAMTRACE, *arguments, status=status)
    [line] = result.stderr.splitlines()
    assert line.startswith("vramtrace: ")
    assert message in line
    assert result.stdout == ""
    assert list(box.folder.glob("vramtrace-runs/*")) == []


def test_only_a_near_miss_that_is_no_program_gets_a_suggestion(box):
    assert "did you mean" not in box.trace("trainer", status=127).stderr
    (box.folder / "sumary").symlink_to(PROGRAM)
    box.assert_lines_are(box.trace("sumary", env={"PATH": str(box.folder)}).stdout)


def test_each_commands_help_has_examples_that_run(box):
    solver = PROGRAMS / "marks"  # A budget passes only a run that never ran out of memory.
    for link, target in {"solver": solver, ".venv/bin/python": sys.executable}.items():
        (box.folder / link).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / link).symlink_to(target)
    (box.folder / "train.py").write_text("import os; os.execl('solver', 'solver')")
    box.env["PATH"] = f"{VRAMTRACE.parent}:{os.path.dirname(sys.executable)}:{box.env['PATH']}"
    box.trace(solver)
    for folder in "small", "larger":
        box.run(VRAMTRACE, "-o", folder, solver)
    overview = box.view("--help")
    commands = re.findall(r"^  vramtrace \[?([a-z]+)", overview.split("Examples:")[0], re.MULTILINE)
    assert {"run", "summary", "diff", "info"} < set(commands)
    commands.remove("attach")  # It needs a running Python 3.14, which test_attach.py has.
    for text in [overview, *(box.view(command, "--help") for command in commands)]:
        for line in text.split("Examples:\n")[1].splitlines():
            box.run("sh", "-c", line.strip().split("  ")[0])


def test_version_and_preload_path_print_one_line(box):
    assert re.fullmatch(r"vramtrace \d+\.\d+\.\d+\n", box.view("--version"))
    assert box.view("--preload-path") == f"{SHIM}\n"


def test_under_preload_an_unwritable_folder_costs_one_warning(box):
    result = box.trace(PROGRAM, how="preload", env={"VRAMTRACE_OUT": "/proc/runs"})
    assert result.stdout == box.run(PROGRAM).stdout
    [line] = result.stderr.splitlines()
    assert line.startswith("vramtrace: not recording: cannot write to /proc/runs/")


def test_a_run_in_which_nothing_was_seen_says_why(box):
    box.trace(PROGRAM)
    errors = box.trace("true").stderr
    assert "no allocation was seen" in errors
    assert "static" in errors
    assert box.view("summary") == errors
    assert box.json("summary")["processes"] == []


@pytest.mark.parametrize("options", [[], ["run"], ["--"], ["run", "-o", "a b/", "--native", "--"]])
def test_the_command_gets_its_words_and_its_input_as_given(box, options):
    words = ["[a,b]", "--", "-o", "", "--help", "a b"]
    script = "import sys; print(sys.argv[1:], sys.stdin.read()); sys.exit(7)"
    with box.start(VRAMTRACE, *options, sys.executable, "-c", script, *words) as launcher:
        assert launcher.communicate("typed")[0] == f"{words} typed\n"
    assert launcher.returncode == 7


def test_a_run_is_named_by_its_folder_its_trace_or_its_parent(box):
    box.trace("-o", "out", PROGRAMS / "hip_calls")
    box.trace(PROGRAM, how="preload", env={"VRAMTRACE_OUT": "out"})
    older, newer = sorted((box.folder / "out").iterdir())
    assert newer.stat().st_mode & 0o077 == 0
    newest = box.json("lines", "out")
    assert newest["lines"][0]["device"] == "cuda:0"
    assert box.json("lines", newer) == box.json("lines", *newer.glob("*.vrt")) == newest
    assert box.json("lines", older)["lines"][0]["device"] == "hip:0"


def test_device_rank_and_pid_select(box):
    box.trace("sh", "-c", f"RANK=1 {PROGRAM}; RANK=0 {PROGRAM}")
    first, second = box.json("summary")["processes"]
    assert (first["rank"], second["rank"]) == (0, 1)
    assert box.json("summary", "--rank", 1)["processes"] == [second]
    [row] = box.json("lines", "--pid", first["pid"], "--device", "cuda:1")["lines"]
    assert (row["pid"], row["live_bytes"]) == (first["pid"], 4096)
    errors = box.run(VRAMTRACE, "log", "--device", "cuda:7", status=2).stderr
    assert "it has the devices [cuda:0, cuda:1], the ranks [0, 1]" in errors


def test_a_cut_trace_opens_and_says_so(box):
    box.trace(PROGRAM)
    [trace] = box.files("*.vrt")
    trace.write_bytes(trace.read_bytes()[:-3])
    assert not box.json("summary")["complete"]
    assert "cut short" in box.view("lines")
    assert box.memory("cuda:0")["allocations"] == 2


def test_vramtrace_works_from_a_folder_with_a_space(box):
    home = box.folder / "my tööls"
    for part in ("bin", "lib"):
        shutil.copytree(PRODUCT / part, home / part)
    box.assert_lines_are(box.run(home / "bin/vramtrace", PROGRAM).stdout)


@pytest.mark.parametrize(
    "trace", sorted(ROOT.glob("tests/traces/*.vrt")), ids=lambda path: path.name
)
def test_a_stored_trace_still_gives_its_figures(box, trace):
    stored = json.loads(trace.with_suffix(".json").read_text())["lines"]
    view = box.json("lines", trace)
    assert view["complete"]
    assert len(view["lines"]) == len(stored) > 0
    assert [{key: row[key] for key in stored[0]} for row in view["lines"]] == stored


def test_a_stored_checkpoint_still_gives_the_answers_of_its_dropped_events(box):
    trace = ROOT / "tests/traces/format4-thinned.vrt"
    stored = json.loads(trace.with_suffix(".json").read_text())
    summary = box.json("summary", trace)
    [process] = summary["processes"]
    assert summary["dropped_events"] == stored["dropped_events"] > 0
    for key in ("memory", "categories", "advice", "regions"):
        assert with_keys_of(process[key], stored[key]) == stored[key], key
    for key in ("leaks", "out_of_memory"):
        assert with_keys_of(summary[key], stored[key]) == stored[key], key
    at_peak = box.json("live", "--at", "peak", "--by", "module", trace)["groups"]
    assert with_keys_of(at_peak, stored["at_peak"]) == stored["at_peak"]


def with_keys_of(rows, stored):
    """A later release may add keys."""
    return [{key: row[key] for key in stored[0]} for row in rows]


def test_a_stored_trace_still_gives_its_regions_marks_and_devices(box):
    trace = ROOT / "tests/traces/format3-notebook.vrt"
    [process] = box.json("summary", trace)["processes"]
    regions = [
        (row["name"], row["count"], row["peak_bytes"], row["total_change_bytes"])
        for row in process["regions"]
        if row["device"] == "cuda:0"
    ]
    kept = (1 + 2 + 3) * 4096
    assert regions == [("step", 3, 6 * MIB + kept, kept), ("scratch", 3, 6 * MIB + kept, 0)]
    assert [device["name"] for device in process["devices"]] == ["Simulated GPU"]
    [loaded] = box.json("live", "--at", "loaded", "--device", "cpu", trace)["blocks"]
    assert (loaded["shape"], loaded["source"]) == ([300, 500], "weights = torch.load(saved)")


def test_a_stored_trace_still_gives_its_log(box):
    trace = ROOT / "tests/traces/format3-virtual_memory.vrt"
    entries = parse_log(box.run(VRAMTRACE, "log", "--no-fold", trace).stdout)
    assert [(entry.line, entry.allocated) for entry in entries] == [(43, 2), (48, 4), (67, 2)]


@pytest.mark.parametrize(("name", "origin"), [("solver", "cudaMalloc"), ("notebook", "PyTorch")])
def test_a_stored_event_without_a_name_is_named_after_its_api(box, name, origin):
    trace = ROOT / f"tests/traces/format3-{name}.vrt"
    rows = box.run(VRAMTRACE, "export", "--to", "csv", "-o", "-", trace).stdout
    assert f',"{origin}",' in rows


WRITERS = [
    ["report"],
    *(["diff", *form] for form in ([], ["--html"], ["--markdown"], ["--json"])),
    *(["export", "--to", to] for to in ("perfetto", "pprof", "torch", "folded", "csv")),
]


def test_a_view_overwrites_only_an_output_of_its_own_kind(box):
    box.trace(PROGRAM)
    box.trace("env", "RANK=3", PROGRAM)
    files = {
        "train.py": b"import torch\n",
        "index.html": b"<!doctype html>\n<title>vramtrace</title>\n",
        "snapshot.pickle": pickle.dumps({"segments": [], "device_traces": []}, 2),
        "results.csv": b"pid,rank,loss\n",
        "config.json": b'{"complete": true}',
        "perf.folded": b"main;solve 12\n",
    }
    for number, writer in enumerate(WRITERS):
        name = f"output{number}"
        (box.folder / name).touch()
        for target in name, name, "/dev/null":
            box.view(*writer, "-o", target)
        files[name] = (box.folder / name).read_bytes()
    for name, content in files.items():
        (box.folder / name).write_bytes(content)
        for number, writer in enumerate(WRITERS):
            if name != f"output{number}":
                errors = box.run(VRAMTRACE, *writer, "-o", name, status=2).stderr
                assert f"will not overwrite {name}: it is not " in errors
        assert (box.folder / name).read_bytes() == content


def test_a_default_name_a_link_a_pipe_and_an_appended_log_lose_nothing(box):
    box.trace(PROGRAM)
    (box.folder / "notes.txt").write_text("mine\n")
    (box.folder / "vramtrace-report.html").symlink_to("notes.txt")
    assert "will not overwrite" in box.run(VRAMTRACE, "report", status=2).stderr
    export = f"{VRAMTRACE} export --to csv -o"
    box.run("bash", "-ec", f"{export} /dev/stdout >>notes.txt; {export} >(cat >piped); wait $!")
    piped = (box.folder / "piped").read_text()
    assert piped.startswith("pid,rank,")
    assert (box.folder / "notes.txt").read_text() == "mine\n" + piped


def test_a_long_path_does_not_hide_the_command(box):
    program = box.folder / ("folder" * 15) / "solver"
    program.parent.mkdir()
    program.symlink_to(PROGRAM)
    heading = box.trace(program, "--steps", "3", *["--more"] * 20).stderr.splitlines()[0]
    assert re.fullmatch(r"vramtrace: solver --steps 3( --more)+ \.\.\. \(pid \d+\)", heading)
