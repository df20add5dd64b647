"""Children stay traced in any environment, and see the one that they were given."""

import shutil
import sys

import pytest
from harness import PRODUCT, PROGRAMS, SHIM, VRAMTRACE
from unharmed import assert_allocations_are, assert_unharmed, run_alike

STARTS_CHILD = PROGRAMS / "starts_child"
WAYS = (
    "execve execvpe execle fexecve execveat execv execvp execl execlp"
    " vfork posix_spawn posix_spawnp system popen"
)
JEMALLOC = "libjemalloc.so.2"


@pytest.mark.parametrize("way", WAYS.split())
def test_a_child_with_no_environment_is_traced_and_sees_none(box, how, way):
    assert_unharmed(box, how, STARTS_CHILD, way)


@pytest.mark.parametrize("way", ["execve", "posix_spawn", "system"])
@pytest.mark.parametrize("preload", ["", JEMALLOC])
def test_a_child_sees_the_preloads_that_it_was_given(box, how, way, preload):
    given = "A=it's 'quoted'", f"LD_PRELOAD={preload}", "Z=last"
    output = run_alike(box, how, STARTS_CHILD, way, *given)
    assert all(output.count(f"\n{entry}\n") == 2 for entry in given)
    assert_allocations_are(box, output)


@pytest.mark.parametrize(
    "command",
    [
        ["env", "-i", STARTS_CHILD, "second"],
        ["bash", "-c", f"LD_PRELOAD={JEMALLOC} {STARTS_CHILD} vfork"],
        ["env", "-i", "bash", "--norc", "-c", f"env; cd /; {STARTS_CHILD} second; true"],
        [
            sys.executable,
            "-c",
            f"import subprocess as s; s.run(['{STARTS_CHILD}', 'second'], env={{}})",
        ],
    ],
    ids=["env", "script", "shell", "subprocess"],
)
def test_the_usual_ways_to_replace_the_environment_lose_nothing(box, how, command):
    assert_unharmed(box, how, *command)


def test_an_environment_that_has_no_room_for_us_still_starts_its_program(box, how):
    script = """
import subprocess
def starts(size):
    try:
        return not subprocess.call(["/bin/true"], env={"A": "a" * 100_000, "B": "b" * size})
    except OSError:
        return False
size = 0
for bit in reversed(range(16)):
    size += starts(size + 2**bit) * 2**bit
print(size)
"""
    output = run_alike(box, how, "prlimit", "--stack=524288", sys.executable, "-c", script)
    assert 30_000 < int(output) < 32_000


def test_a_shim_that_is_named_by_a_relative_path_follows_a_change_of_directory(box):
    (box.folder / "lib").symlink_to(SHIM.parent)
    script = f"cd /; {PROGRAMS}/outside_main; printenv LD_PRELOAD"
    result = box.run("bash", "-c", script, env={"LD_PRELOAD": "lib/libvramtrace.so"})
    assert result.stderr == ""
    assert result.stdout.endswith("\nlib/libvramtrace.so\n")
    assert_allocations_are(box, result.stdout)


def test_a_child_can_be_left_out(box, how):
    skipped = f"VRAMTRACE_SKIP=1 sh -c 'env -i {STARTS_CHILD} second; printenv LD_PRELOAD' >skipped"
    script = f"LD_PRELOAD=$LD_PRELOAD:{JEMALLOC}; {skipped}; {STARTS_CHILD} execv"
    assert_allocations_are(box, box.trace("sh", "-c", script, how=how).stdout)
    assert (box.folder / "skipped").read_text().count("allocates") == 2
    assert (box.folder / "skipped").read_text().endswith(f"\n{JEMALLOC}\n")


def test_a_child_that_cannot_read_the_shim_is_spared_the_loaders_complaint(box):
    hidden = box.folder / "hidden"
    hidden.mkdir()
    env = {"LD_PRELOAD": shutil.copy(SHIM, hidden)}
    result = box.run("sh", "-c", "mv hidden gone; /bin/echo fine", env=env)
    assert (result.stdout, result.stderr) == ("fine\n", "")


@pytest.mark.parametrize("name", ["with space", "with:colon", "größe 数", "a;b$LIB"])
def test_vramtrace_and_the_program_may_live_under_any_path(box, name):
    home = box.folder / name
    for file in VRAMTRACE, SHIM:
        copy = home / file.relative_to(PRODUCT)
        copy.parent.mkdir(parents=True)
        shutil.copy(file, copy)
    command = shutil.copy(STARTS_CHILD, home), "system", "LD_LIBRARY_PATH=/nowhere"
    box.folder = home
    traced = box.run(home / "bin/vramtrace", *command)
    assert traced.stdout == box.run(*command).stdout
    assert "ld.so" not in traced.stderr
    assert_allocations_are(box, traced.stdout)
    link = box.run(home / "bin/vramtrace", "printenv", "LD_PRELOAD").stdout.strip()
    if link.startswith("/tmp/vramtrace-"):
        shutil.rmtree(link.removesuffix(SHIM.name))


def test_the_program_may_live_under_any_path_with_the_shim_alone(box):
    box.folder /= "größe: 数"
    box.folder.mkdir()
    assert_unharmed(box, "preload", shutil.copy(STARTS_CHILD, box.folder), "posix_spawn")
