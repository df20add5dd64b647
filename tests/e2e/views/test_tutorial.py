"""Every command in the tutorial prints what the tutorial shows."""

import re
import shlex
import shutil

import pytest
from harness import MIB, ROOT, VRAMTRACE, torch_python

pytestmark = pytest.mark.pytorch

TUTORIAL = ROOT / "docs/guides/tutorial.md"
SESSIONS = re.findall(r"```console\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)


def lasting(text):
    """Without what differs from run to run: ids, times, and the widths of their columns."""
    text = re.sub(r"\S*python |pid \d+|vramtrace-runs/\S+|[\d.]+ m?s\b", "_", text)
    return [line.split() for line in text.strip().splitlines()]


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.partition("\n")[0][2:])
def test_the_tutorial_shows_what_its_commands_print(box, session):
    shutil.copytree(ROOT / "examples", box.folder / "examples")
    box.env["SIMGPU_CAPACITY"] = str(512 * MIB)
    box.env |= {"SIMGPU_DEVICES": "1", "USE_HUB_KERNELS": "0"}
    box.use_clients()
    words = {"vramtrace": [VRAMTRACE], "python": torch_python("NEWEST_TORCH")}
    compared = 0
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        arguments = [part for word in shlex.split(command) for part in words.get(word, [word])]
        with box.start(*arguments) as process:
            printed = "".join(process.communicate())
        # A block that ends in "..." shows only the start.
        expected = lasting(shown.removesuffix("...\n"))
        if shown:
            assert (
                lasting(printed)[: len(expected) if shown.endswith("...\n") else None] == expected
            ), printed
            compared += 1
    assert compared > 0


def test_the_leak_is_mended_at_the_line_that_the_first_screen_names(box):
    script = box.folder / "leak.py"
    shutil.copy(ROOT / "examples/leak.py", script)
    screen = box.trace(*torch_python("NEWEST_TORCH"), "leak.py").stderr
    [number] = re.findall(r"probably stored at leak.py:(\d+)", screen)
    lines = script.read_text().splitlines()
    lines[int(number) - 1] = "    outputs.append(logits.mean().item())"
    script.write_text("\n".join(lines))
    box.trace(*torch_python("NEWEST_TORCH"), "leak.py")
    assert box.view("leaks") == "nothing grows over 30 steps\n"
