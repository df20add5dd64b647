"""Cut and damaged traces, and names that would steer a terminal."""

import json
import os
import subprocess
import sys
import unicodedata

import pytest
from harness import PROGRAMS, SHIM, VRAMTRACE

VIEWS = (["summary"], ["lines"], ["log"], ["log", "--no-fold"])

# Clear the screen; set the title; C1 as UTF-8 and as a byte; reverse the text; return; not UTF-8.
HOSTILE = os.fsdecode(b"\x1b[2J\x1b]0;x\x07\xc2\x9b\x9b\xe2\x80\xae\r\xff")
SHOWN = "?[2J?]0;x??????"

SCRIPT = """
import ctypes, os, sys
hostile = sys.argv[1]
runtime, shim = ctypes.CDLL("libcudart.so.12"), ctypes.CDLL(None)
def allocate(size):
    runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))  # \x1b[2J\x9b\u202e
allocate.__code__ = allocate.__code__.replace(co_name="f" + hostile)
allocate(1000)
allocate(1 << 50)
report = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t)
pool_alloc = report((ctypes.c_void_p * 2).in_dll(shim, "vramtrace_hooks")[1])
for device in ("cuda:0", "device" + hostile):
    pool_alloc(os.fsencode("pool" + hostile), os.fsencode(device), 64, 10)
"""


def spoil(data, how):
    return {
        "empty": b"",
        "cut in its header": data[:5],
        "only a header": data[:12],
        "cut": data[:-1],
        "wrong size": data[:14] + b"\x7f" + data[15:],
        "wrong checksum": data[:-1] + bytes([data[-1] ^ 1]),
        "wrong magic": b"?" + data[1:],
    }[how]


@pytest.mark.parametrize(
    ("how", "note"),
    [
        ("empty", "cut short"),
        ("cut in its header", "cut short"),
        ("only a header", "cut short"),
        ("cut", "cut short"),
        ("wrong size", "damaged"),
        ("wrong checksum", "damaged"),
        ("wrong magic", "not a vramtrace trace"),
    ],
)
def test_one_bad_trace_is_named_and_hides_no_other(box, how, note):
    box.trace("sh", "-c", f"{PROGRAMS}/runtime_calls; {PROGRAMS}/hip_calls")
    whole = box.json("lines", "--device", "hip:0")["lines"]
    [spoilt] = [path for path in box.files("*.vrt") if str(whole[0]["pid"]) not in path.name]
    spoilt.write_bytes(spoil(spoilt.read_bytes(), how))
    view = box.json("lines")
    assert [row for row in view["lines"] if row["device"] == "hip:0"] == whole
    assert not view["complete"]
    assert any(spoilt.stem[3:] in line and note in line for line in view["notes"])
    for arguments in VIEWS:
        result = box.run(VRAMTRACE, *arguments)
        assert note in result.stdout + result.stderr


def harmless(data):
    text = data.decode()
    controls = {c for c in text if unicodedata.category(c) in ("Cc", "Cf")}
    assert controls <= {"\n"}, text
    return text


def output_of(box, *command, status=0):
    """As bytes: text mode would turn a carriage return into a newline."""
    result = subprocess.run(command, cwd=box.folder, env=box.env, capture_output=True, check=False)
    assert result.returncode == status, result.stderr
    return harmless(result.stdout + result.stderr)


def test_no_control_character_reaches_a_view_or_a_log(box):
    script = box.folder / f"script{HOSTILE}.py"
    script.write_text(SCRIPT)
    runs = box.folder / f"runs{HOSTILE}"
    summary = output_of(box, VRAMTRACE, "-o", runs, sys.executable, script, HOSTILE)
    for name in ("script", "runs", "pool", "device"):
        assert name + SHOWN in summary
    [log] = runs.glob("*/*cuda0*.txt")
    assert f"At script{SHOWN}.py line 6: f{SHOWN}" in harmless(log.read_bytes())
    assert "# ?[2J??" in log.read_text()

    (log.parent / f"trace{HOSTILE}.vrt").touch()
    for arguments in VIEWS:
        text = output_of(box, VRAMTRACE, *arguments, runs)
        assert f"script{SHOWN}.py" in text
        assert f"trace{SHOWN}.vrt" in text
    as_json = os.fsencode(HOSTILE).decode(errors="replace")
    for view in ("summary", "lines"):
        assert json.dumps(as_json)[1:-1] in json.dumps(
            json.loads(output_of(box, VRAMTRACE, view, "--json", runs))
        )


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ([VRAMTRACE, "./{}"], 127),
        ([VRAMTRACE, "summary", "{}"], 2),
        ([VRAMTRACE, "log", "--device", "{}"], 2),
        ([VRAMTRACE, "lines", "--{}"], 2),
        ([VRAMTRACE, "-o", "/proc/{}", "true"], 2),
        (["env", f"LD_PRELOAD={SHIM}", "VRAMTRACE_OUT=/proc/{}", PROGRAMS / "runtime_calls"], 0),
    ],
)
def test_no_control_character_reaches_an_error(box, words, status):
    command = [str(word).replace("{}", HOSTILE) for word in words]
    assert "?[2J" in output_of(box, *command, status=status)
