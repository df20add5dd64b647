"""Runs programs under vramtrace, and reads what it leaves."""

import collections
import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/programs"
BUILD = ROOT / "build"
PROGRAMS = BUILD / "programs"
SIMGPU = BUILD / "simgpu"

# scripts/test sets this variable to run some tests again on a sanitized build.
PRODUCT = Path(os.environ.get("VRAMTRACE_TEST_BUILD", BUILD)).resolve()
VRAMTRACE = PRODUCT / "bin/vramtrace"
SHIM = PRODUCT / "lib/libvramtrace.so"
PYTHON_PATH = PRODUCT / "share/vramtrace/python"

# A CMake setting that hides Debian's d3.
NO_SYSTEM_D3 = "CMAKE_IGNORE_PATH=/usr/share/nodejs/d3/dist;/usr/share/javascript/d3"

MIB = 1 << 20
TIMEOUT = 600
NOT_INHERITED = ("VRAMTRACE_", "LD_", "PYTORCH_", "SLURM_", "RANK", "PYTHONDONTWRITEBYTECODE")

ROW = re.compile(r"([-+!~]) \| (\d+) \* Size:(\(.*?\)) *\| \w+: ([\d.]+) M \| (.*?) *\| (.*)")
AT = re.compile(
    r"At (.+) line (\d+): (\S+) +Total Tensor Used Memory:([\d.]+) *Mb"
    r" Total Allocated Memory:([\d.]+) *Mb"
)
Entry = collections.namedtuple("Entry", "rows file line function tensors allocated extras")


def prerequisite(variable):
    """A path or a list that scripts/test provides."""
    if not os.environ.get(variable):
        pytest.fail(f"{variable} is not set: run the tests with scripts/test")
    return os.environ[variable]


def torch_python(variable):
    """The command for a Python with that PyTorch, on the simulated GPU."""
    environment = Path(prerequisite(variable))
    [runtime] = environment.glob("lib/*/site-packages/nvidia/*/lib/libcudart.so.*")
    return [SIMGPU / "with-simgpu", "--torch", runtime.suffix[1:], environment / "bin/python"]


def parse_log(text):
    entries, rows = [], []
    lines = text.splitlines()
    for index, line in enumerate(lines):
        if row := ROW.fullmatch(line):
            rows.append(row.groups())
        elif at := AT.fullmatch(line):
            file, number, function, tensors, allocated = at.groups()
            totals = float(tensors), float(allocated)
            entries.append(Entry(rows, file, int(number), function, *totals, lines[index + 1]))
            rows = []
    return entries


def line_of(source, text):
    lines = source.read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(text)]
    return number


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Sandbox:
    """A folder to run in, with the simulated GPU on the library path."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)
        }
        self.env["LD_LIBRARY_PATH"] = str(SIMGPU)
        # Whether a walk finds a keeper must not depend on the machine's load.
        self.env["VRAMTRACE_KEEPER_TIME"] = "20"
        self.env["PYTHONPYCACHEPREFIX"] = str(BUILD / "pycache")

    def start(self, *command, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.env | (env or {}),
            text=True,
            **pipes | options,
        )

    def run(self, *command, status=0, **options):
        with self.start(*command, **options) as process:
            try:
                output, errors = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
        assert process.returncode == status, f"{output}\n{errors}"[-4000:]
        assert "Sanitizer" not in (errors or "")
        return subprocess.CompletedProcess(command, status, output, errors)

    def trace(self, *command, how="launcher", **options):
        return self.run(*prefix(how), *command, **options)

    @staticmethod
    def burst(program, pairs):
        """Has a running `bursts`, or the like, allocate and free that many blocks."""
        print(pairs, file=program.stdin, flush=True)
        assert program.stdout.readline() == "done\n"

    def use_clients(self):
        """Puts the third-party libraries on PYTHONPATH, under a folder named site-packages."""
        (self.folder / "site-packages").symlink_to(prerequisite("CLIENTS"))
        self.env["PYTHONPATH"] = str(self.folder / "site-packages")

    def view(self, *arguments):
        return self.run(VRAMTRACE, *arguments).stdout

    def json(self, *arguments):
        return json.loads(self.view(*arguments, "--json"))

    def log(self, *arguments):
        return parse_log(self.view("log", "--no-fold", *arguments))

    def files(self, pattern):
        return sorted(self.folder.glob(f"vramtrace-runs/*/{pattern}"))

    def collectors(self):
        """The pids of the collectors of this sandbox's runs, which hold their rings' folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                folder = os.readlink(process / "fd/3")
                ours = folder.startswith(f"{self.folder}/") and "/rings-" in folder
                if ours and os.readlink(process / "cwd") == "/":
                    found.append(int(process.name))
        return found

    def memory(self, device, layer="in_use"):
        rows = self.json("summary")["processes"][0]["memory"]
        [row] = [row for row in rows if (row["device"], row["layer"]) == (device, layer)]
        return row

    def changes(self):
        """Every change to the ledger of the first process."""
        pid = self.json("summary")["processes"][0]["pid"]
        output = self.run(PROGRAMS / "dump_ledger", *self.files(f"pid{pid}.vrt")).stdout
        return [json.loads(line) for line in output.splitlines()]

    def assert_lines_are(self, output):
        """Checks `lines` against what the program printed through Expect()."""
        expected = collections.defaultdict(lambda: [0, 0])
        for device, size, line, file in re.findall(r"allocates (\S+) (\d+) (\d+) (.*)", output):
            expected[file, int(line), device][0] += 1
            expected[file, int(line), device][1] += int(size)
        assert expected
        rows = self.json("lines")["lines"]
        assert len(rows) == len(expected)
        assert expected == {
            (row["file"], row["line"], row["device"]): [row["allocations"], row["allocated_bytes"]]
            for row in rows
        }


def configure(box, *options, **how):
    """Runs CMake on the project's sources, into the sandbox's folder `build`."""
    return box.run("cmake", "-S", ROOT, "-B", "build", "-GNinja", *options, **how)


def prefix(how):
    return {"launcher": [VRAMTRACE], "preload": ["env", f"LD_PRELOAD={SHIM}"], "by itself": []}[how]
