"""Other preloads, the loader's rarer modes, and programs that cannot be traced."""

import os
import shutil
import sys

import pytest
from harness import PROGRAMS, SHIM, SOURCES, VRAMTRACE
from unharmed import assert_allocations_are, assert_unharmed, run_alike

HOST = PROGRAMS / "loading_host"
STATIC = PROGRAMS / "static_gpu_program"
DYNAMIC = PROGRAMS / "dynamic_gpu_program"


def notes(box):
    return box.json("summary")["notes"]


@pytest.mark.parametrize("order", ["launcher", "before", "after"])
@pytest.mark.parametrize(
    ("other", "program"),
    [
        ("libjemalloc.so.2", ["locks_around_fork"]),
        ("libjemalloc.so.2", ["forks_among_threads", "walking"]),
        ("libasan.so", ["locks_around_fork"]),
        (PROGRAMS / "libinterposer.so", ["outside_main"]),
    ],
    ids=["jemalloc-lock", "jemalloc-walk", "asan", "interposer"],
)
def test_another_preload_works_on_either_side_of_us(box, order, other, program):
    if other == "libasan.so":
        other = box.run("gcc", f"-print-file-name={other}").stdout.strip()
    command = PROGRAMS / program[0], *program[1:]
    box.env["ASAN_OPTIONS"] = "detect_leaks=0"
    plain = box.run(*command, env={"LD_PRELOAD": str(other)})
    if order == "launcher":
        traced = box.trace("env", f"LD_PRELOAD={other}", *command)
    else:
        preloads = f"{other} {SHIM}" if order == "before" else f"{SHIM} {other}"
        traced = box.run(*command, env={"LD_PRELOAD": preloads})
    assert traced.stdout == plain.stdout
    assert_allocations_are(box, traced.stdout)


@pytest.mark.parametrize("way", ["posix_spawn", "popen", "vfork"])
def test_a_program_that_links_addresssanitizer_and_its_children_are_traced(box, how, way):
    assert_unharmed(box, how, PROGRAMS / "starts_child_sanitized", way)


def test_a_library_that_comes_late_gets_its_own_newer_libstdcxx(box, how):
    script = SOURCES / "behaviour/late_library.py"
    output = run_alike(box, how, sys.executable, script, PROGRAMS / "libneeds_newer_runtime.so")
    assert output.endswith("\n99\n")
    assert_allocations_are(box, output)


def test_dlvsym_finds_what_it_would_and_its_calls_are_recorded(box, how):
    assert_unharmed(box, how, PROGRAMS / "versioned_lookup")
    assert box.memory("cuda:0")["failed"] == 2


@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("library", ["libloaded_shared.so", "$ORIGIN/libloaded_static.so"])
def test_a_deeply_bound_library_stays_so_and_is_recorded_with_a_note(box, how, binding, library):
    output = run_alike(box, how, HOST, binding, library)
    assert "bound to the library\nfinds the library\n" in output
    assert_allocations_are(box, output)
    assert box.memory("cuda:0")["frees"] == 1
    [note] = notes(box)
    assert f"{os.path.basename(library)} was loaded with RTLD_DEEPBIND" in note


@pytest.mark.parametrize(("mode", "cause"), [("unused", "RTLD_DEEPBIND"), ("namespace", "dlmopen")])
@pytest.mark.parametrize("library", ["libloaded_shared.so", "libloaded_static.so"])
def test_a_library_that_is_out_of_sight_is_named(box, how, mode, cause, library):
    run_alike(box, how, HOST, mode, library)
    assert sum(f"{library} was loaded with {cause}" in note for note in notes(box)) == 1


@pytest.mark.parametrize("mode", ["now", "namespace"])
def test_such_a_library_with_no_way_to_a_gpu_leaves_nothing(box, mode):
    run_alike(box, "preload", HOST, mode, "libloaded_without_gpu.so")
    assert list(box.folder.iterdir()) == []


def patched(box, old, new):
    program = box.folder / "program"
    program.write_bytes(DYNAMIC.read_bytes().replace(old, new, 1))
    program.chmod(0o755)
    return program


def warnings(result):
    return [line for line in result.stderr.splitlines() if line.endswith("so it is not traced")]


@pytest.fixture
def run_both_ways(box):
    """Runs a program under the launcher and as a shell's child, and returns the warnings."""

    def run(program, status=3, runner=()):
        plain = box.run(*runner, "sh", "-c", program, status=status)
        launched = box.run(*runner, VRAMTRACE, program, status=status)
        started = box.run(*runner, "env", f"LD_PRELOAD={SHIM}", "sh", "-c", program, status=status)
        assert plain.stdout == launched.stdout == started.stdout
        assert "ld.so" not in launched.stderr + started.stderr
        return warnings(launched), warnings(started)

    return run


def test_a_static_program_gets_a_warning(run_both_ways):
    warning = f"vramtrace: {STATIC} is statically linked, so it is not traced"
    assert run_both_ways(STATIC) == ([warning], [warning])
    assert run_both_ways(DYNAMIC) == ([], [])


def test_a_static_tool_in_a_script_causes_no_noise_and_its_children_are_traced(box, run_both_ways):
    tool = PROGRAMS / "static_tool"
    assert_allocations_are(box, box.trace(tool, PROGRAMS / "outside_main").stdout)
    [launchers], shims = run_both_ways(tool)
    assert f"{tool} is statically linked" in launchers
    assert shims == []


def test_the_warning_goes_where_the_programs_errors_go(box):
    assert box.trace("sh", "-c", f"{STATIC} 2>errors", how="preload", status=3).stderr == ""
    assert "is statically linked" in (box.folder / "errors").read_text()


def test_a_script_is_judged_by_its_interpreter(box, run_both_ways):
    script = box.folder / "script"
    script.write_text(f"#! {STATIC} /bin/true\n")
    script.chmod(0o755)
    [launchers], [shims] = run_both_ways(script, status=0)
    assert f"{STATIC}, which runs {script}, is statically linked" in launchers
    assert f"{STATIC} is statically linked" in shims


def test_the_loader_as_a_command_is_no_static_program(box):
    traced = box.trace("/lib64/ld-linux-x86-64.so.2", PROGRAMS / "outside_main")
    assert warnings(traced) == []
    assert_allocations_are(box, traced.stdout)


def test_a_setuid_program_gets_a_warning_only_if_it_changes_the_user(box, run_both_ways):
    program = shutil.copy(DYNAMIC, box.folder)
    os.chmod(program, 0o4755)
    assert run_both_ways(program) == ([], [])
    if os.geteuid() != 0 or os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("it takes root, and a file system that obeys the bit")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    warning = f"vramtrace: {program} is setuid or setgid, so it is not traced"
    assert run_both_ways(program) == ([warning], [warning])
    assert run_both_ways(program, runner=["setpriv", "--no-new-privs"]) == ([], [])


def test_a_program_with_capabilities_gets_a_warning_unless_root_runs_it(box, run_both_ways):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file capabilities")
    program = shutil.copy(DYNAMIC, box.folder)
    version_2, net_raw = 2 << 24, 1 << 13
    words = version_2, net_raw, 0, 0, 0
    os.setxattr(program, "security.capability", b"".join(w.to_bytes(4, "little") for w in words))
    assert run_both_ways(program) == ([], [])
    warning = f"vramtrace: {program} has file capabilities, so it is not traced"
    assert run_both_ways(program, runner=["unshare", "--map-user=1000"]) == ([warning], [warning])


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        (b"\x03\x00\x3e\x00", b"\x03\x00\x2b\x00", 126, "is built for another processor"),
        (b"/lib64/ld-linux", b"/lib64/ld-musl-", 127, "is built for another C library"),
    ],
    ids=["processor", "libc"],
)
def test_a_foreign_program_gets_a_warning(box, old, new, status, cause):
    program = patched(box, old, new)
    warning = f"vramtrace: {program} {cause}, so it is not traced"
    started = box.trace("bash", "-c", program, how="preload", status=status)
    assert warnings(started) == [warning]
    with box.start(VRAMTRACE, program) as launcher:
        assert warning.encode() in launcher.stderr.buffer.read()
