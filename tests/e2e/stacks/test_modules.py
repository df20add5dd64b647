"""Code that changes during or after a run never yields a wrong line, or wrong text."""

import contextlib
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, SOURCES, VRAMTRACE, eventually, line_of

HERE = SOURCES / "stacks"
EARLY = line_of(HERE / "step.c", "(&early, bytes);")
LATE = line_of(HERE / "step.c", "(&late, bytes);")
CALLER = ("reloads.cc", line_of(HERE / "reloads.cc", "(std::stoul(object));"))
PYTHON = (sys.executable, HERE / "reloads.py")
PYTHON_EARLY = line_of(HERE / "step.py", "# early")
PYTHON_LATE = line_of(HERE / "step.py", "# late")
MOVED_BY = 5  # So the early call of a moved file is on the late call's old line.

build_ids = pytest.mark.parametrize("build_id", ["sha1", "none"])


def write_source(path, moved=False):
    path.write_text("\n" * MOVED_BY * moved + (HERE / f"step{path.suffix}").read_text())
    return path


def build(box, name, build_id="sha1", moved=False):
    source = write_source(box.folder / f"{name}.c", moved)
    library = box.folder / f"{name}.so"
    box.run("cc", "-g", "-shared", "-fPIC", f"-Wl,--build-id={build_id}", source, "-o", library)
    return library


def let_file_times_advance(box):
    """File timestamps come from a coarse clock, so this waits until it has ticked."""
    now, probe = time.time_ns(), box.folder / "probe"
    eventually(lambda: probe.touch() or probe.stat().st_ctime_ns > now + 1000)


class Program:
    """Each call allocates the next power of two, so a line's bytes say which calls it got."""

    def __init__(self, box, launcher):
        self.box, self.launcher, self.calls, self.held = box, launcher, 0, None

    def ask(self, verb, argument):
        print(verb, argument, file=self.launcher.stdin, flush=True)
        answer = self.launcher.stdout.readline()
        assert answer
        let_file_times_advance(self.box)
        return answer

    def load(self, path):
        return self.ask("load", path)

    def call(self, function):
        self.ask(function, 1 << self.calls)
        self.calls += 1

    def wait_for_collector(self):
        def traced_bytes():
            alone = shutil.copy(*self.box.files("*.vrt"), self.box.folder / "alone.vrt")
            lines = self.box.json("lines", alone)["lines"] if alone.stat().st_size else []
            return sum(row["allocated_bytes"] for row in lines)

        eventually(lambda: traced_bytes() == (1 << self.calls) - 1)

    def hold_collector(self):
        [self.held] = eventually(self.box.collectors)
        os.kill(self.held, signal.SIGSTOP)
        eventually(lambda: "(stopped)" in Path(f"/proc/{self.held}/status").read_text())

    def finish(self):
        if self.held:
            os.kill(self.held, signal.SIGCONT)
        errors = self.launcher.communicate()[1]
        assert self.launcher.returncode == 0, errors

    def kill_with_collector(self):
        if self.launcher.poll() is None:
            os.killpg(self.launcher.pid, signal.SIGKILL)
            self.launcher.wait()
        for collector in self.box.collectors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(collector, signal.SIGKILL)

    def rows(self):
        lines = self.box.json("lines")["lines"]
        return [
            row for call in range(self.calls) for row in lines if row["allocated_bytes"] >> call & 1
        ]

    def places(self):
        return [(os.path.basename(row["file"]), row["line"]) for row in self.rows()]

    def notes(self):
        notes = self.box.json("summary")["notes"]
        return "\n".join(note for note in notes if not note.startswith("pid "))


@pytest.fixture
def start(box):
    with contextlib.ExitStack() as stack:

        def start_program(*command):
            words = command or [PROGRAMS / "reloads"]
            launcher = stack.enter_context(box.start(VRAMTRACE, *words, start_new_session=True))
            program = Program(box, launcher)
            stack.callback(program.kill_with_collector)
            return program

        yield start_program


def run_once(start, library):
    program = start()
    program.load(library)
    program.call("Early")
    program.finish()
    return program


@build_ids
def test_a_library_that_takes_the_address_of_another_gets_its_own_lines(box, start, build_id):
    libraries = [build(box, "one", build_id), build(box, "two", build_id, moved=True)] * 2
    program = start()
    addresses = set()
    for library in libraries:
        addresses.add(program.load(library))
        program.call("Early")
    program.finish()
    assert len(addresses) < len(libraries)
    assert program.places() == [("one.c", EARLY), ("two.c", EARLY + MOVED_BY)] * 2
    assert program.notes() == ""


def test_cached_stacks_equal_libunwinds_as_libraries_come_and_go(box):
    libraries = [build(box, "one"), build(box, "two", moved=True)] * 2
    orders = "".join(f"load {library}\nEarly 1\nEarly 2\n" for library in libraries)
    with box.start(VRAMTRACE, PROGRAMS / "reloads", env={"VRAMTRACE_CHECK_STACKS": "1"}) as program:
        assert "stacks that differ: 0 of 4 from libunwind's" in program.communicate(orders)[1]


@build_ids
def test_a_library_that_is_loaded_again_with_new_contents(box, start, build_id):
    old, new = build(box, "old", build_id), build(box, "new", build_id, moved=True)
    program = start()
    # The first allocation maps memory of its own, which can move the next library.
    for _ in range(2):
        address = program.load(old)
        program.call("Early")
    program.wait_for_collector()
    new.rename(old)
    assert program.load(old) == address
    program.call("Early")
    program.finish()
    if build_id == "none":
        assert program.places() == [("old.c", EARLY)] * 2 + [CALLER]
        assert "old.so has no build id, and changed after the program began" in program.notes()
    else:
        assert program.places() == [("old.c", EARLY)] * 2 + [("new.c", EARLY + MOVED_BY)]
        assert program.notes() == ""


@pytest.mark.parametrize("contents", ["another build", "nothing"])
def test_overwriting_a_library_that_the_collector_has_open_changes_no_line(box, start, contents):
    old, new = build(box, "old"), build(box, "new", moved=True)
    program = start()
    program.load(old)
    program.call("Early")
    program.wait_for_collector()
    program.hold_collector()
    program.call("Late")
    program.load(new)
    old.write_bytes(new.read_bytes() if contents == "another build" else b"")
    program.finish()
    assert program.places() == [("old.c", EARLY), ("old.c", LATE)]
    assert [row["function"] for row in program.rows()] == ["Early", "Late"]


@pytest.mark.parametrize("reader", ["collector", "view"])
@pytest.mark.parametrize(
    ("fate", "build_id", "why"),
    [
        ("deleted", "sha1", "was deleted, or could not be read"),
        ("deleted", "none", "was deleted, or could not be read"),
        ("stripped", "sha1", "has no line information"),
        ("stripped", "none", "has no build id, and changed after the program began"),
        ("rebuilt", "sha1", "was replaced by another build"),
        ("rebuilt", "none", "has no build id, and changed after the program began"),
        ("swapped", "none", "has no build id, and changed after the program began"),
    ],
)
def test_a_library_that_changes_before_it_is_read_says_why_it_has_no_line(
    box, start, reader, fate, build_id, why
):
    library, other = build(box, "step", build_id), build(box, "other", build_id, moved=True)
    program = start()
    program.load(library)
    program.hold_collector()
    program.call("Early")
    if reader == "view":
        program.kill_with_collector()
        assert program.places() == [("step.c", EARLY)]
    else:
        program.load(shutil.copy(other, box.folder / "spare.so"))

    if fate == "deleted":
        library.unlink()
    elif fate == "stripped":
        box.run("strip", library)
    elif fate == "rebuilt":
        build(box, "step", build_id, moved=True)
    else:
        other.rename(library)  # This file's timestamp is older than the run.

    if reader == "collector":
        program.finish()
    assert program.places() == [CALLER]
    assert f"{library} {why}" in program.notes()


def split_debug_file(box, library, place):
    """Strips the library, and leaves its debug file there. Returns where that is."""
    notes = box.run("readelf", "-n", library).stdout
    digits = "".join(re.findall(r"Build ID: (\w+)", notes))
    debug_file = box.folder / place.format(id=f"{digits[:2]}/{digits[2:]}")
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    box.run("objcopy", "--only-keep-debug", library, debug_file)
    link = [] if ".build-id" in place else [f"--add-gnu-debuglink={debug_file}"]
    box.run("objcopy", "--strip-all", *link, library)
    box.env["VRAMTRACE_DEBUG_DIR"] = f"{box.folder}/absent:{box.folder}/symbols"
    return debug_file


@pytest.mark.parametrize(
    ("build_id", "place"),
    [
        ("sha1", "symbols/.build-id/{id}.debug"),
        ("sha1", ".debug/lines"),
        ("none", "lines"),
        ("none", "symbols/lines"),
    ],
)
def test_a_separate_debug_file_is_used_only_if_it_is_of_the_same_build(box, start, build_id, place):
    library = build(box, "step", build_id)
    debug_file = split_debug_file(box, library, place)
    program = run_once(start, library)
    assert (program.places(), program.notes()) == ([("step.c", EARLY)], "")

    box.run("objcopy", "--only-keep-debug", build(box, "other", build_id, moved=True), debug_file)
    program = run_once(start, library)
    assert program.places() == [CALLER]
    assert "step.so has no line information" in program.notes()


def test_a_debug_file_gives_the_lines_of_a_library_that_is_gone(box, start):
    library = build(box, "step")
    split_debug_file(box, library, "symbols/.build-id/{id}.debug")
    program = start()
    program.load(library)
    library.unlink()
    program.call("Early")
    program.finish()
    assert (program.places(), program.notes()) == ([("step.c", EARLY)], "")


def test_nothing_that_could_fetch_debug_files_is_linked(box):
    imports = box.run("nm", "--dynamic", "--undefined-only", VRAMTRACE).stdout
    assert "dwarf_begin_elf" in imports
    assert not re.search("dwfl_|debuginfod", imports)


@pytest.mark.parametrize(
    ("when", "why"),
    [("before", "is newer than the code built from it"), ("during", "changed after the program")],
)
def test_a_source_that_is_edited_after_the_build_gives_its_line_but_no_text(box, start, when, why):
    library = build(box, "step")
    assert run_once(start, library).rows()[0]["source"] == "cudaMalloc(&early, bytes);"
    if when == "before":
        write_source(box.folder / "step.c", moved=True)
    program = start()
    program.load(library)
    if when == "during":
        write_source(box.folder / "step.c", moved=True)
    program.call("Late")
    program.finish()
    assert [(row["line"], row["source"]) for row in program.rows()] == [(LATE, None)]
    assert f"step.c {why}" in program.notes()


@pytest.mark.parametrize("change", ["edited", "swapped", "relinked"])
def test_a_script_that_changes_before_its_first_allocation_gives_no_text(box, start, change):
    script = write_source(box.folder / "step.py")
    other = write_source(box.folder / "other.py", moved=True)
    link = box.folder / "link.py"
    link.symlink_to(script)
    program = start(*PYTHON)
    program.load(link)
    if change == "edited":
        write_source(script, moved=True)
    elif change == "swapped":
        other.rename(script)
    else:
        link.unlink()
        link.symlink_to(other)
    program.call("Late")
    program.finish()
    assert [(row["line"], row["source"]) for row in program.rows()] == [(PYTHON_LATE, None)]
    assert "link.py changed after the program began" in program.notes()


def test_a_script_that_is_edited_and_run_again_does_not_keep_its_old_text(box, start):
    script = write_source(box.folder / "step.py")
    program = start(*PYTHON)
    program.load(script)
    program.call("Early")
    program.call("Late")
    program.wait_for_collector()
    script.write_text(script.read_text().replace("# early", "# edited"))
    program.load(script)
    program.call("Early")
    program.finish()
    early, late, again = program.rows()
    assert (early["line"], early["source"], again) == (PYTHON_EARLY, None, early)
    assert late["source"].endswith("# late")
    # The log quotes the source line only for events before the file changed.
    assert [entry.extras.endswith("# early") for entry in box.log()] == [True, False, False]


def test_a_stored_trace_still_says_why_lines_are_missing(box):
    notes = "\n".join(box.json("summary", ROOT / "tests/traces/format3-worker.vrt")["notes"])
    assert "/opt/example/step.so was deleted" in notes
    assert "/opt/example/worker.c changed after the program began" in notes
