"""What goes wrong on any rank, or on any GPU, is on the job's first screen."""

import sys

import pytest
from harness import MIB, SOURCES, VRAMTRACE, eventually, line_of, torch_python

RANK = """\
import ctypes, os, sys
rank, runtime = int(os.environ["RANK"]), ctypes.CDLL("libcudart.so.12")
def take(mebibytes, device=rank):
    runtime.cudaSetDevice(device)
    runtime.cudaMalloc(ctypes.byref(block := ctypes.c_void_p()), ctypes.c_size_t(mebibytes << 20))
    return block
weights = take(500 if rank == 0 else 50)
for step in range(20):
    runtime.cudaFree(take(3))
"""


def first_screen(box, body, ranks=3, each=""):
    (box.folder / "train.py").write_text(RANK + body)
    script = f"for r in $(seq 0 {ranks - 1}); do RANK=$r {each} {sys.executable} train.py; done"
    summary = box.trace("sh", "-c", script, env={"SIMGPU_DEVICES": str(ranks)}).stderr
    return "\n".join(summary.splitlines()[:8])


def test_a_leak_and_a_failure_of_lighter_ranks_come_first(box):
    screen = first_screen(box, "    if rank in (2, 3): take(1)\nif rank == 1: take(1 << 20)\n", 12)
    assert "OUT OF MEMORY in rank 1: wanted 1.00 TiB on cuda:1 at train.py:5" in screen
    assert "GROWING in ranks 2, 3: +1.0 MiB a step" in screen
    assert [row["rank"] for row in box.json("summary")["leaks"]] == [2, 3]


def test_a_leak_on_a_ranks_second_gpu_makes_it_the_one_that_is_shown(box):
    first_screen(box, "    if rank == 2: take(1, 1)\n")
    summary = box.view("summary")
    assert "(rank 2, pid" in summary
    assert "cuda:1  train.py:5" in summary
    assert "called from train.py:10" in summary


@pytest.mark.parametrize(
    ("body", "what"),
    [
        ("take(900, 0)", "up to 900.0 MiB and a context"),
        ("runtime.cudaSetDevice(0)", "a context and nothing else"),
    ],
)
def test_a_rank_on_anothers_gpu_is_flagged(box, body, what):
    screen = first_screen(box, body)
    assert f"WRONG GPU: ranks 1, 2 each hold {what} on cuda:0, which is another rank's" in screen
    rows = [(row["device"], row["rank"], row["foreign"]) for row in box.json("summary")["gpus"]]
    assert rows == [("cuda:0", r, r > 0) for r in range(3)] + [
        (f"cuda:{r}", r, False) for r in (1, 2)
    ]


def test_ranks_that_share_one_gpu_on_purpose_are_summed_and_not_flagged(box):
    (box.folder / "train.py").write_text(RANK.replace("device=rank", "device=0"))
    summary = box.trace(
        "sh", "-c", f"for r in 0 1; do RANK=$r {sys.executable} train.py; done"
    ).stderr
    assert "WRONG GPU" not in summary
    assert "556.0 MiB  cuda:0  rank 0 503.0 MiB, rank 1 53.0 MiB" in summary


def test_a_context_has_the_size_that_the_driver_gives(box):
    (box.folder / "train.py").write_text(RANK + "runtime.cudaSetDevice(0); print(); input()")
    env = {"RANK": "1", "SIMGPU_STATE": str(box.folder), "SIMGPU_CONTEXT_BYTES": str(30 * MIB)}
    with box.start(VRAMTRACE, sys.executable, "-u", "train.py", env=env) as program:
        program.stdout.readline()
        eventually(lambda: box.json("summary")["gpus"][0]["context_bytes"])
        summary = program.communicate("\n")[1]
    assert "rank 1 holds a context of 30.0 MiB and nothing else on cuda:0" in summary


@pytest.mark.pytorch
def test_a_checkpoint_that_loads_on_the_first_gpu_is_mended_by_map_location(box):
    source = SOURCES / "verdicts/resumes.py"
    summary = box.trace(*torch_python("NEWEST_TORCH"), source).stderr
    [row] = [row for row in box.json("summary")["gpus"] if row["foreign"]]
    assert (row["rank"], row["device"], row["peak_bytes"]) == (1, "cuda:0", 16 * MIB)
    assert row["line"] == line_of(source, "# The load.")
    assert "map_location is given" in summary
    assert "WRONG GPU" not in box.trace(*torch_python("NEWEST_TORCH"), source, "cpu").stderr
