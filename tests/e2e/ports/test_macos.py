"""The macOS port, without a Mac: the cross-built files are read, and its portable parts are run."""

import os
import pty
import re
import shutil
import signal
import struct
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, line_of

CROSS = BUILD / "macos"
SHIM = CROSS / "lib/libvramtrace.dylib"
TOOL = PROGRAMS / "mac_tool"
SOURCE = ROOT / "tests/programs/ports/mac_program.cc"

SYSTEM = "/usr/lib/libSystem.B.dylib"
FRAMEWORK = "/System/Library/Frameworks/{0}.framework/Versions/A/{0}"
ARM64, ARM64E, X86_64 = (0x0100000C, 0), (0x0100000C, 0x80000002), (0x01000007, 3)


def objdump(box, file, *options):
    return box.run("llvm-objdump", "--macho", *options, file).stdout


def libraries(box, file):
    return set(re.findall(r"^\t(\S+)", objdump(box, file, "--dylibs-used"), re.MULTILINE))


def test_each_interposed_pair_is_one_of_our_functions_and_one_of_the_systems(box):
    [(size, start)] = re.findall(r"__interpose +(\w+) (\w+)", objdump(box, SHIM, "-h"))
    pairs = range(int(start, 16), int(start, 16) + int(size, 16), 16)
    rebased = re.findall(r"__DATA +__interpose +(\w+)", objdump(box, SHIM, "--rebase"))
    bound = re.findall(r"__interpose +(\w+) pointer +0 (\w+) +(\w+)", objdump(box, SHIM, "--bind"))
    assert sorted(int(address, 16) for address in rebased) == list(pairs)
    assert sorted(int(address, 16) - 8 for address, *_ in bound) == list(pairs)
    assert {symbol: library for _, library, symbol in bound} == {
        "_MTLCreateSystemDefaultDevice": "Metal",
        "_MTLCopyAllDevices": "Metal",
        "_MTLCopyAllDevicesWithObserver": "Metal",
        "_CGDirectDisplayCopyCurrentMetalDevice": "CoreGraphics",
        "__exit": "libSystem",
        "_exit": "libSystem",
        "_execve": "libSystem",
        "_posix_spawn": "libSystem",
    }


def test_the_shim_links_only_the_system_and_exports_only_what_its_clients_call(box):
    frameworks = {FRAMEWORK.format(name) for name in ("Metal", "CoreGraphics")}
    assert libraries(box, SHIM) - {str(SHIM), f"@rpath/{SHIM.name}"} == {SYSTEM} | frameworks
    exports = re.findall(r"^0x\w+ +(\S+)", objdump(box, SHIM, "--exports-trie"), re.MULTILINE)
    for_python = ("mark", "begin", "end", "milestone", "start", "cell")
    for_python += ("pool_alloc", "pool_failed", "pool_free", "segment_begin", "segment_end")
    expected = {"_vramtrace_hooks", *(f"_vramtrace_python_{name}" for name in for_python)}
    assert set(exports) - {"__mh_dylib_header", "___dso_handle"} == expected
    assert "flat-namespace" not in objdump(box, SHIM, "--bind", "--lazy-bind")


@pytest.mark.parametrize(("file", "kind"), [(SHIM, "DYLIB"), (CROSS / "bin/vramtrace", "EXECUTE")])
def test_both_files_are_signed_arm64_with_a_uuid(box, file, kind):
    headers = objdump(box, file, "--private-headers")
    assert re.search(rf"MH_MAGIC_64 +ARM64 +ALL +0x00 +{kind}", headers)
    assert "LC_UUID" in headers
    assert "LC_CODE_SIGNATURE" in headers


def test_the_command_links_against_the_system_alone(box):
    assert libraries(box, CROSS / "bin/vramtrace") == {SYSTEM}


def thin(architecture):
    return struct.pack("<III", 0xFEEDFACF, *architecture).ljust(32, b"\0")


def universal(*slices):
    """Each slice is an architecture and its file."""
    header, body = struct.pack(">II", 0xCAFEBABE, len(slices)), b""
    for architecture, data in slices:
        header += struct.pack(">5I", *architecture, 4096 + len(body), len(data), 2)
        body += data
    return header.ljust(4096, b"\0") + body


class Program:
    """A copy of mac_program, and the address of the call in its inlined function."""

    def __init__(self, box):
        self.box = box
        self.path = box.folder / "mac_program"
        shutil.copy(CROSS / "programs/mac_program", self.path)
        uuid = re.search(r"uuid (\S+)", objdump(box, self.path, "--private-headers"))[1]
        self.uuid = uuid.replace("-", "")
        self.call = re.search(r"(\w+):.*bl.*_getpid", objdump(box, self.path, "-d"))[1]

    def frames(self, times=1, **options):
        command = TOOL, "symbols", self.path, self.uuid, *[self.call] * times
        result = self.box.run(*command, **options)
        self.warnings = result.stderr
        return result.stdout.splitlines()


@pytest.fixture
def program(box):
    return Program(box)


NAME_ALONE = ["solver::Step :0"]
LINES = [
    f"solver::Inlined {SOURCE}:{line_of(SOURCE, '// The innermost line.')}",
    f"solver::Step {SOURCE}:{line_of(SOURCE, '// The line that it is inlined into.')}",
]

# It answers in the form of Apple's, and like that holds its output back from a pipe.
ATOS = f"""#!{sys.executable}
import subprocess, sys
def output(*command): return subprocess.check_output(command, text=True)
assert sys.argv[1:-1] == ["-i", "-fullPath", "-arch", "arm64", "-o"]
output("{shutil.which("dsymutil")}", "--flat", "-o", "atos.dwarf", sys.argv[-1])
for address in map(str.strip, sys.stdin):
    lines = output("{shutil.which("llvm-symbolizer")}", "--obj=atos.dwarf", address).splitlines()
    for function, place in zip(lines[::2], lines[1::2]):
        place = place.rpartition(":")[0]
        print(address if place == "??:0" else f"{{function}} (in mac_program) ({{place}})")
    print()
"""


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(0o755)
    return path


def test_without_a_tool_there_is_the_functions_name_and_a_warning(program):
    assert program.frames(env={"PATH": os.devnull}) == NAME_ALONE
    assert "cannot run atos" in program.warnings


def test_a_dsym_gives_lines_and_inlined_calls(box, program):
    box.run("dsymutil", program.path)
    assert program.frames(times=3) == LINES * 3


def test_a_debug_map_gives_lines_through_atos(box, program):
    tools = script(box.folder / "tools/atos", ATOS).parent
    assert program.frames(times=3, env={"PATH": str(tools)}) == LINES * 3


def test_a_tool_that_dies_costs_only_the_lines(box, program):
    tools = script(box.folder / "tools/atos", "#!/bin/sh\nread address\n").parent
    assert program.frames(times=2, env={"PATH": str(tools)}) == NAME_ALONE * 2
    assert program.warnings.count("no lines for") == 1


def test_the_uuid_picks_the_slice_and_rejects_another_build(program):
    program.path.write_bytes(universal((X86_64, thin(X86_64)), (ARM64, program.path.read_bytes())))
    assert program.frames() == NAME_ALONE
    program.uuid = "00" * 16
    assert program.frames() == []


def test_a_stripped_function_does_not_take_its_neighbours_name(program):
    data = program.path.read_bytes()
    # A symbol that starts with "l" is local to the assembler, so this acts as stripping it.
    program.path.write_bytes(data.replace(b"__ZN6solver4Step", b"l_ZN6solver4Step"))
    assert program.frames() == []


@pytest.mark.parametrize("length", [20, 100, 17000])
def test_a_file_that_is_cut_short_gives_nothing(program, length):
    program.path.write_bytes(program.path.read_bytes()[:length])
    assert program.frames() == []
    assert "no symbols for" in program.warnings


@pytest.fixture
def launcher(box):
    """The macOS launcher, installed beside the real dylib."""
    (box.folder / "lib").mkdir()
    shutil.copy(SHIM, box.folder / "lib")
    return [script(box.folder / "bin/vramtrace", TOOL.read_bytes()), "run"]


@pytest.fixture
def own_shell(box):
    """A shell outside the folders that macOS protects."""
    box.env["PATH"] = f"{box.folder}/own:{box.env['PATH']}"
    return script(box.folder / "own/ownsh", Path("/bin/sh").read_bytes())


SHOW = 'echo "$DYLD_INSERT_LIBRARIES"'


def test_the_shim_is_inserted_ahead_of_other_libraries(box, launcher, own_shell):
    greet = f'{SHOW}; rm "$VRAMTRACE_RUN/shim-not-loaded"; exit 5'
    env = {"DYLD_INSERT_LIBRARIES": "other.dylib"}
    result = box.run(*launcher, "ownsh", "-c", greet, env=env, status=5)
    assert result.stdout == f"{box.folder}/lib/libvramtrace.dylib:other.dylib\n"
    assert "the shim never loaded into" not in result.stderr


def test_a_shim_that_never_loads_is_reported(box, launcher, own_shell):
    assert "the shim never loaded into ownsh" in box.run(*launcher, "ownsh", "-c", ":").stderr
    assert [path.name for path in box.files("*")] == ["exit-status-0"]


@pytest.mark.parametrize("first_line", ["/usr/bin/env ownsh", " /usr/bin/env -S A=1 ownsh -e"])
def test_env_is_stepped_over(box, launcher, own_shell, first_line):
    tool = script(box.folder / "own/tool", f'#!{first_line}\n{SHOW}; echo "$0 $# $1 $A$B"\n')
    result = box.run(*launcher, "/usr/bin/env", "B=2", "tool", "two words")
    inserted, seen = result.stdout.splitlines()
    assert inserted == f"{box.folder}/lib/libvramtrace.dylib"
    assert seen == f"{tool} 1 two words {'12' if '-S' in first_line else '2'}"
    assert "protects" not in result.stderr


@pytest.mark.parametrize("first_line", ["/bin/sh", "/usr/bin/env sh", "/usr/bin/env -S -u A ownsh"])
def test_a_protected_interpreter_runs_untraced_with_a_warning(box, launcher, own_shell, first_line):
    result = box.run(*launcher, script(box.folder / "tool", f"#!{first_line}\n{SHOW}\n"))
    assert result.stdout == "\n"
    assert "macOS protects /" in result.stderr
    assert "the shim never loaded into" not in result.stderr


@pytest.mark.parametrize("through_script", [False, True])
@pytest.mark.parametrize(
    ("architectures", "accepted"),
    [
        ([ARM64], True),
        ([X86_64, ARM64], True),
        ([ARM64E], False),
        ([X86_64], False),
        ([X86_64, ARM64E], False),
        ([ARM64, ARM64E], False),
    ],
)
def test_the_shim_stays_out_of_what_dyld_would_kill(
    box, launcher, architectures, accepted, through_script
):
    slices = [(architecture, thin(architecture)) for architecture in architectures]
    command = script(box.folder / "foreign", universal(*slices) if slices[1:] else slices[0][1])
    if through_script:
        command = script(box.folder / "tool", f"#!{command} -x\n")
    # Linux cannot run it, but the launcher has decided by then.
    with box.start(*launcher, command) as process:
        errors = process.stderr.buffer.read()
    assert (b"is built for another processor" not in errors) == accepted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/a/libvramtrace.dylib", ""),
        ("/a/libvramtrace.dylib:b.dylib:c", "b.dylib:c"),
        ("b.dylib:libvramtrace.dylib::c", "b.dylib:c"),
    ],
)
def test_a_child_keeps_the_other_inserted_libraries(box, before, after):
    assert box.run(TOOL, "remove-shim", before).stdout == after + "\n"


def test_the_launcher_passes_on_a_signal_and_dies_alike(box, launcher, own_shell):
    with box.start(*launcher, "ownsh", "-c", "echo waiting; read line") as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert "the shim never loaded" in process.stderr.read()


def test_a_key_signals_the_program_only_once(box, launcher):
    count = (
        "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2]); print(flush=True); "
        "s.sigwait([2]); print(s.sigtimedwait([2], 1))"
    )
    terminal, device = pty.openpty()
    command = "setsid", "--ctty", "--wait", *launcher, sys.executable, "-c", count
    with box.start(*command, stdin=device) as process:
        process.stdout.readline()
        os.write(terminal, b"\x03")
        assert process.stdout.readline() == "None\n"
    os.close(terminal)
    os.close(device)
