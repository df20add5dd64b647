"""No secret of a command line or a source line gets into a run's files, or into any output."""

import os
import random
import string
import struct
import sys

import pytest
from harness import PROGRAMS, ROOT, VRAMTRACE

RELEASED = ROOT / "tests/traces/format3-secrets.vrt"
PRELUDE = """\
import ctypes, os, sys
runtime = ctypes.CDLL("libcudart.so.12")
exec("def take(*a, **k): runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), 64)")
"""

# In the first two lists a name marks the secret, so it may be a plain word.
NAMED_ARGUMENTS = [
    *["--hf-token={}", "--password {}", "--apiKey {}", "--aws_secret_access_key={}", "-p {}"],
    *["-p{}", "-k {}", "--auth me {}", "db.password={}", "login {}", "--token -{}"],
    *["db.url=mysql://me:{}@host", "--endpoint https://{}@host/v1", "--header X-Key:{}"],
]
NAMED_LITERALS = [
    *['api_key="{}"', "token='{}'", 'password=f"{}"', 'auth=("me", "{}")', 'hf_token=str("{}")'],
    *['{{"Authorization": "Bearer {}"}}', '"postgres://me:{}@host/db"', '"/v1?api_key={}"'],
    *['os.environ.get("WANDB_API_KEY", "{}")', '["--password", "{}"]', 'secret="""{}"""'],
]
OTHER_ARGUMENTS = ["--wandb={}", "--wandb {}", "{}", "run.id={}", "--{}", "{}=="]
OTHER_LITERALS = ['"{}"', "name='{}'", '"use {} here"', '"{}".strip()']


def plant(rng, named, others, count):
    """Returns texts with a secret each, and the secrets."""
    texts, secrets = [], []
    for _ in range(count):
        form = rng.choice(named + others)
        kinds = [("", string.hexdigits[:16], 40), ("", string.ascii_letters + string.digits, 32)]
        kinds += [("hf_", string.ascii_letters, 34), ("sk-", string.ascii_letters + "0123", 48)]
        if form in named:
            kinds += [("", string.ascii_lowercase, 10), ("", string.digits, 9)] * 2
        prefix, alphabet, length = rng.choice(kinds)
        secrets.append("".join(rng.choices(alphabet, k=length)))
        texts.append(form.format(prefix + secrets[-1]))
    return texts, secrets


def decompressed(box, trace):
    """Decompresses a trace. A chunk may refer back to the content of earlier chunks."""
    data, content = trace.read_bytes()[12:], b""
    while data:
        [size] = struct.unpack_from("<I", data)
        (box.folder / "chunk.zst").write_bytes(data[4 : 4 + size])
        (box.folder / "history").write_bytes(content[-(256 << 10) :])
        history = ["--patch-from=history"] if content else []
        box.run("zstd", "-qdf", *history, "chunk.zst", "-o", "chunk")
        content += (box.folder / "chunk").read_bytes()
        data = data[4 + size :]
    return content


def contents(box):
    files = [path for path in box.folder.glob("vramtrace-runs/**/*") if path.is_file()]
    traces = [decompressed(box, path) for path in files if path.suffix == ".vrt"]
    return b"".join([*traces, *(os.fsencode(path) + path.read_bytes() for path in files)])


def outputs(box, run):
    views = [["summary"], ["lines"], ["live", "--all"], ["live", "--by", "stack"], ["leaks"]]
    views += [[*view, "--json"] for view in views] + [["log"], ["stats"], ["top", "--once"]]
    text = "".join(box.view(*view, run) for view in views)
    other = ROOT / "tests/traces/format3-virtual_memory.vrt"
    files = [["report"], ["diff", "--html", other], ["diff", "--all", other]]
    files += [["diff", "--markdown", other], ["diff", "--json", other]]
    files += [["export", "--to", to] for to in ("perfetto", "pprof", "torch", "folded", "csv")]
    for view in files:
        box.view(*view, run, "-o", "written")
        text += (box.folder / "written").read_text(errors="replace")
        (box.folder / "written").unlink()
    return text


@pytest.mark.parametrize("seed", range(6))
def test_planted_secrets_are_in_no_file_and_no_output(box, seed):
    rng = random.Random(seed)
    arguments, secrets = plant(rng, NAMED_ARGUMENTS, OTHER_ARGUMENTS, 25)
    literals, more = plant(rng, NAMED_LITERALS, OTHER_LITERALS, 40)
    secrets += more
    # The last of them lies across the end of what is kept of a line.
    lines = [f"take({literal})" for literal in literals]
    lines[-1] = f"take({'0, ' * 58}{literals[-1]})"
    (box.folder / "train.py").write_text(PRELUDE + "\n".join(lines) + "\nprint()\ninput()\n")
    words = [word for argument in arguments for word in (*argument.split(), "--steps", "3")]
    with box.start(VRAMTRACE, sys.executable, "-u", "train.py", *words) as launcher:
        launcher.stdout.readline()
        while_running = b"".join(path.read_bytes() for path in box.files("rings-*/*"))
        summary = launcher.communicate("\n")[1]
    assert b"-u train.py" in while_running
    files = contents(box)
    assert files.count(b"take(") >= len(lines)
    shown = summary + outputs(box, "vramtrace-runs")
    assert "--steps 3" in shown
    everything = (while_running + files).decode(errors="replace") + shown
    assert [secret for secret in secrets if secret[:8] in everything] == []


def test_an_ordinary_command_stays_readable(box, how):
    (box.folder / "train.py").write_text(PRELUDE + "take()\n")
    words = "train.py --lr 3e-4 --batch 32 --mode eval"
    box.trace(sys.executable, *words.split(), how=how)
    assert box.json("summary")["processes"][0]["command"] == f"{sys.executable} {words}"


def test_a_long_command_or_a_title_leaves_no_part_of_a_secret(box):
    (box.folder / "train.py").write_text(PRELUDE + "take()\n")
    for padding in range(2010, 2050, 7):
        filler = "A" * (padding - len(sys.executable) - len(" train.py --id "))
        box.trace(sys.executable, "train.py", filler, "--id", "sesamesesameSESAME" * 3)
        assert "sesa" not in box.view("summary", "--json")
    box.trace("bash", "-c", f"exec -a 'server --token sesame' {PROGRAMS}/hip_calls")
    assert box.json("summary")["processes"][0]["command"] == "server --token ***"


@pytest.mark.parametrize(
    ("options", "how"),
    [(["--keep-command"], "launcher"), (["VRAMTRACE_KEEP_COMMAND=1"], "preload")],
)
def test_keep_command_keeps_it_on_reading_too(box, options, how):
    (box.folder / "train.py").write_text(PRELUDE + "take(token='sesame')\n")
    command = [sys.executable, "train.py", "--token", "Abc123"]
    box.trace(*options, *command, how=how)
    assert box.json("summary")["processes"][0]["command"] == " ".join(command)
    assert "sesame" not in outputs(box, "vramtrace-runs")


def test_a_released_trace_is_masked_as_it_is_read(box):
    assert decompressed(box, RELEASED).count(b"sesame") == 5
    assert "sesame" not in outputs(box, RELEASED)
    assert "--lr 3e-4 --hf-token=*** -p *** *** --mode eval" in box.view("summary", RELEASED)
    kept = (
        box.view("lines", "--keep-command", RELEASED),
        box.view("summary", "--keep-command", RELEASED),
    )
    assert ["--hf-token=sesame" in text for text in kept] == [False, True]
    assert "sesame" not in kept[0]


def test_a_cell_is_masked_before_it_reaches_the_trace(box):
    cell = "key = '''\\nsesame\\n'''\\n!wandb login sesame\\nkept = 'plain'"
    script = f"""{PRELUDE}
take()
ctypes.CDLL(None).vramtrace_python_cell(b"cell.py", b"Cell In[1]", 1, b"{cell}")
"""
    (box.folder / "kernel.py").write_text(script)
    box.trace(sys.executable, "kernel.py")
    assert b"kept = 'plain'" in contents(box)
    assert b"sesame" not in contents(box)


@pytest.mark.parametrize(
    "words",
    [
        ["HF_TOKEN=sesame", "python", "train.py"],
        ["python train.py --password sesame"],
        ["--hf-token=sesame", "python", "train.py"],
        ["-m", "train", "--token", "sesame"],
    ],
)
def test_an_error_does_not_repeat_a_secret(box, words):
    with box.start(VRAMTRACE, *words) as launcher:
        errors = launcher.communicate()[1]
    assert "***" in errors
    assert "sesame" not in errors
