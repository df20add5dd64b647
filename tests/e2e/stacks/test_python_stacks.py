"""Python stacks, read without the GIL, against each interpreter's own view of them."""

import json
from pathlib import Path

import pytest
from harness import SHIM, SOURCES, prerequisite

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.14t"]
ALLOCATE = (
    "import ctypes as c; runtime = c.CDLL('libcudart.so.12');"
    " runtime.cudaMalloc(c.byref(c.c_void_p()), 64)"
)


def python(version):
    return Path(prerequisite("CACHE"), f"python{version}/bin/python")


@pytest.mark.parametrize("version", VERSIONS)
def test_every_stack_is_the_one_that_python_sees(box, version):
    name = "import sysconfig as s; print(s.get_config_var('LDVERSION'))"
    assert box.run(python(version), "-c", name).stdout.strip() == version
    theirs = json.loads(box.trace(python(version), SOURCES / "stacks/python_stacks.py").stdout)
    changes = box.changes()
    assert len(changes) == len(theirs) > 4000
    for change in changes:
        innermost, *callers = change["python_stack"]
        assert innermost[2] == "allocate"
        assert callers == theirs[str(change["bytes"])]
        assert change["native_depth"] > 3


def test_a_frame_that_has_not_started_is_shown_only_if_it_is_a_generators(box):
    # Later versions collect garbage only between instructions.
    theirs = json.loads(
        box.trace(python("3.11"), SOURCES / "stacks/unstarted_generators.py").stdout
    )
    assert {len(stack) for stack in theirs.values()} == {1, 2}
    ours = {str(change["bytes"]): change["python_stack"][1:] for change in box.changes()}
    assert ours == theirs


def test_without_the_gil_each_threads_copy_of_the_bytecode_gives_its_lines(box):
    theirs = json.loads(box.trace(python("3.14t"), SOURCES / "stacks/many_threads.py").stdout)
    ours = {str(change["bytes"]): change["python_stack"][1:] for change in box.changes()}
    assert len(ours) == 40 * 50
    assert ours == theirs


def test_a_python_that_is_not_known_says_so_on_the_first_screen(box):
    (box.folder / "version.c").write_text(
        'const char* Py_GetVersion(void) { return "3.99.0 (main)"; }'
    )
    box.run("cc", "-shared", "-fPIC", "-o", "version.so", "version.c")
    # The interpreter's own export comes first, so a copy gets another name for it.
    program = (
        python("3.12").resolve().read_bytes().replace(b"\0Py_GetVersion\0", b"\0Py_GetVersioN\0")
    )
    (box.folder / "python").write_bytes(program)
    (box.folder / "python").chmod(0o755)
    home = python("3.12").parents[1]
    env = {"LD_PRELOAD": "./version.so", "PYTHONHOME": str(home)}
    summary = " ".join(box.trace("./python", "-c", ALLOCATE, env=env).stderr.split())
    assert "note: Python lines are missing: " in summary
    assert "CPython 3.9 to 3.15, and this is 3.99.0" in summary


def test_code_on_the_command_line_is_the_users(box):
    box.trace(python("3.12"), "-c", ALLOCATE)
    [row] = box.json("lines")["lines"]
    assert (row["file"], row["line"], row["function"]) == ("<string>", 1, "<module>")


def test_a_library_allocates_on_the_line_that_calls_it(box):
    (box.folder / "site-packages").mkdir()
    (box.folder / "site-packages/helper.py").write_text(f"def take():\n    {ALLOCATE}\n")
    # As an editor on Windows saves it.
    (box.folder / "main.py").write_bytes(b"\xef\xbb\xbfimport helper; helper.take()  # \x1b[2J\r\n")
    errors = box.trace(python("3.12"), "main.py", env={"PYTHONPATH": "site-packages"}).stderr
    assert "  main.py:1  import helper; helper.take()  # ?[2J\n" in errors
    [row] = box.json("lines", "--mine", "helper")["lines"]
    assert (row["file"], row["line"]) == (str(box.folder / "site-packages/helper.py"), 2)


@pytest.mark.parametrize("version", VERSIONS)
def test_each_line_of_a_long_function_is_the_one_that_python_sees(box, version):
    theirs = json.loads(box.trace(python(version), SOURCES / "stacks/long_function.py").stdout)
    ours = {row["allocated_bytes"]: row["line"] for row in box.json("lines")["lines"]}
    assert len(ours) == len(theirs) == 3000
    assert ours == {int(size): line for size, line in theirs.items()}


def test_a_long_function_costs_in_proportion_to_its_length(box):
    def instructions(lines):
        script = box.folder / "generated.py"
        script.write_text(f"{ALLOCATE}\ntake = runtime.cudaMalloc; at = c.byref(c.c_void_p())\n")
        with script.open("a") as file:
            file.write("def forward():\n" + "    take(at, 8)\n" * lines + "forward()\n")
        counter = [
            "valgrind",
            "--tool=cachegrind",
            "--cache-sim=no",
            "--cachegrind-out-file=counts",
        ]
        box.run(*counter, python("3.12"), "-S", script, env={"LD_PRELOAD": str(SHIM)})
        return int((box.folder / "counts").read_text().split()[-1])

    none, some, twice = (instructions(lines) for lines in (1, 3000, 6000))
    assert twice - none < 2.2 * (some - none)


@pytest.mark.parametrize("version", ["3.9", "3.14"])
@pytest.mark.parametrize("depth", [1022, 1023, 5000])
def test_a_deep_stack_keeps_both_ends_and_says_what_is_left_out(box, version, depth):
    (box.folder / "site-packages").mkdir()
    (box.folder / "site-packages/helper.py").write_text(
        f"def descend(left):\n    if left: return descend(left - 1)\n    {ALLOCATE}\n"
    )
    (box.folder / "main.py").write_text(
        f"import helper, sys\nsys.setrecursionlimit(9000)\nhelper.descend({depth})\n"
    )
    box.trace(python(version), "main.py", env={"PYTHONPATH": "site-packages"})
    view = box.json("live", "--by", "stack")
    [group] = view["groups"]
    assert (group["file"], group["line"]) == (str(box.folder / "main.py"), 3)
    left_out = depth + 2 - 1024
    marker = [f"({left_out} frames left out)"] if left_out else []
    functions = [frame["function"] for frame in group["stack"]]
    assert functions == ["descend"] * 768 + marker + ["descend"] * 255 + ["<module>"]
    assert ["over 1024 frames deep" in note for note in view["notes"]] == [True] * len(marker)
    assert all(f"  {text}\n" in box.view("live", "--by", "stack") for text in marker)


def write_job(folder, before="pass"):
    folder.mkdir(exist_ok=True)
    (folder / "job.py").write_text(f"import os, runpy\n{before}\n{ALLOCATE}  # {folder.name}\n")


def test_a_relative_script_keeps_its_text_after_a_change_of_directory(box):
    write_job(box.folder, "os.chdir('other')")
    write_job(box.folder / "other")
    box.trace(python("3.12"), "-m", "cProfile", "job.py")
    [row] = box.json("lines")["lines"]
    assert row["file"] == str(box.folder / "job.py")
    assert row["source"].endswith(f"# {box.folder.name}")
    assert "  job.py:3  " in box.view("lines")


@pytest.mark.parametrize("has_namesake", [False, True])
def test_a_relative_name_from_another_directory_gets_its_own_text_or_none(box, has_namesake):
    write_job(box.folder / "first", "os.chdir('../second')")
    (box.folder / "second").mkdir()
    if has_namesake:
        write_job(box.folder / "second")
    box.trace(python("3.12"), "-c", "import os, runpy; os.chdir('first'); runpy.run_path('job.py')")
    view = box.json("lines")
    [row] = view["lines"]
    assert row["line"] == 3
    if has_namesake:
        assert row["source"] is None
        assert "more than one has a job.py" in view["notes"][0]
    else:
        assert (row["file"], row["source"][-7:]) == (str(box.folder / "first/job.py"), "# first")
