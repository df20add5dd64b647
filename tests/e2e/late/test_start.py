"""vramtrace.start() in a running process, against PyTorch's counters."""

import collections
import json
import sys

import pytest
from harness import MIB, PYTHON_PATH, SHIM, SOURCES, VRAMTRACE, torch_python

pytestmark = pytest.mark.pytorch

LATE = SOURCES / "late"
BEFORE = "(before the start)"
each_wheel = pytest.mark.parametrize("wheel", ["NEWEST_TORCH", "OLDER_TORCH"])


@pytest.fixture
def box(box):
    box.use_clients()
    box.env["PYTHONPATH"] = f"{PYTHON_PATH}:{box.env['PYTHONPATH']}"
    return box


def run_statements(box, wheel, settings):
    done = box.run(*torch_python(wheel), LATE / "statements.py", env=settings)
    result = json.loads(done.stdout)
    assert [str(run) for run in (box.folder / "vramtrace-runs").iterdir()] == [result["run"]]
    assert len(result["pairs"]) == 11
    return result["pairs"]


@each_wheel
@pytest.mark.parametrize("expandable", [False, True])
def test_the_figures_are_pytorchs_after_each_statement(box, wheel, expandable):
    pairs = run_statements(
        box, wheel, {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expandable}"}
    )
    assert {name: ours for name, (ours, _) in pairs.items()} == {
        name: theirs for name, (_, theirs) in pairs.items()
    }
    summary = box.json("summary")
    assert summary["complete"]
    assert [note.partition(":")[0] for note in summary["notes"]] == ["tracing began late"]
    assert summary["leaks"] == []
    assert box.memory("cpu")["live_bytes"] == 0
    assert box.memory("pinned")["live_bytes"] == MIB

    blocks = box.json("live", "--at", "started")["blocks"]
    assert {(block["function"], block["age_us"]) for block in blocks} == {(BEFORE, None)}
    kinds = collections.Counter(
        (block["device"], block["category"], block["name"], block["dtype"], *(block["shape"] or []))
        for block in blocks
    )
    assert kinds["cuda:0", "weights", "0.weight", "float32", 2048, 1024] == 1
    assert kinds["cuda:0", "gradients", None, "float32", 2048, 1024] == 1
    assert kinds["cuda:0", "optimizer_state", None, "float32", 2048, 1024] == 2
    assert kinds["cuda:0", "other", None, "uint8", 90 * MIB] == 1
    assert kinds["cuda:0", "other", None, "int64", 3, 5] == 1
    assert [
        block["shape"] for block in blocks if block["device"] == "cpu" and block["bytes"] > 4
    ] == [[1000, 1000]]


def test_the_async_back_end_follows_the_tensors_that_python_has_and_says_so(box):
    pairs = run_statements(box, "NEWEST_TORCH", {"PYTORCH_ALLOC_CONF": "backend:cudaMallocAsync"})
    # What is missing is cuBLAS's workspaces, which stay.
    [missing] = {theirs[0] - ours[0] for ours, theirs in pairs.values()}
    assert missing == list(pairs.values())[-1][1][0]
    assert "only those that Python has are counted" in box.json("summary")["notes"][1]


def test_libraries_that_load_later_and_children_are_traced(box):
    done = box.run(
        *torch_python("NEWEST_TORCH"), LATE / "before_torch.py", env={"VRAMTRACE_OUT": "elsewhere"}
    )
    result = json.loads(done.stdout)
    ours, theirs = result["figures"]
    assert ours == theirs
    assert result["run"].startswith(f"{box.folder}/runs/")
    lines = box.json("lines", "--device", "cuda:0", result["run"])["lines"]
    assert {row["allocated_bytes"] for row in lines if row["file"] == "<string>"} == {1000, 2000}
    assert {row["file"] for row in lines} == {"<string>", str(LATE / "training.py")}


def assert_races_are_exact(box, wheel, starts):
    done = box.run(*torch_python(wheel), LATE / "racing.py", starts)
    pairs = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(pairs) == starts
    assert [ours for ours, _ in pairs] == [theirs for _, theirs in pairs]
    assert done.stderr == ""


@each_wheel
def test_starts_beside_threads_that_train_and_fork(box, wheel):
    assert_races_are_exact(box, wheel, 4)


@pytest.mark.soak
@each_wheel
def test_many_starts_beside_threads_that_train_and_fork(box, wheel):
    assert_races_are_exact(box, wheel, 100)


def run(box, script, *before, **options):
    return box.run(
        *before,
        sys.executable,
        "-c",
        f"import vramtrace\n{script}",
        env={"PYTHONPATH": str(PYTHON_PATH)},
        **options,
    )


def test_under_the_launcher_it_only_returns_the_run(box):
    output = run(box, "print(vramtrace.start('other'))", VRAMTRACE).stdout
    assert [f"{folder}\n" for folder in (box.folder / "vramtrace-runs").iterdir()] == [output]
    assert not (box.folder / "other").exists()
    assert box.json("summary")["notes"] == []


def test_a_folder_that_cannot_be_made_is_refused_and_another_may_follow(box):
    (box.folder / "file").touch()
    script = (
        "import pathlib\n"
        "try: vramtrace.start('file/runs')\n"
        "except vramtrace.Error as error: print(error, vramtrace.is_active())\n"
        "print(vramtrace.start(pathlib.Path('~/my runs')).parent)"
    )
    box.env["HOME"] = str(box.folder)
    assert run(box, script).stdout.splitlines() == [
        f"cannot create {box.folder}/file/runs: Not a directory False",
        f"{box.folder}/my runs",
    ]


def test_a_region_that_began_before_the_start_has_no_figures(box):
    script = "with vramtrace.region('r') as r: vramtrace.start()\nr.peak"
    assert "it began before vramtrace.start()" in run(box, script, status=1).stderr


def test_a_runtime_that_has_started_counts_each_call_once(box):
    script = (
        "import ctypes as c\n"
        "old, new = c.c_void_p(), c.c_void_p()\n"
        "c.CDLL('libcudart.so.12').cudaMalloc(c.byref(old), 1000)\n"
        "vramtrace.start()\n"
        "runtime = c.CDLL('libcudart.so.12')\n"
        "runtime.cudaMalloc(c.byref(new), 2000); runtime.cudaFree(old)\n"
        "print(vramtrace.summary())"
    )
    screen = run(box, script).stdout
    assert "1 allocation, 0 frees; 2.0 KiB at the end" in screen
    assert "still running" not in screen
    assert len(box.json("summary")["notes"]) == 1


def test_an_earlier_librarys_fork_handler_can_wait_for_a_thread_that_allocates(box):
    box.run("cc", "-shared", "-fPIC", "-o", "lock.so", LATE / "holds_fork_lock.c")
    script = (
        "import ctypes as c\n"
        "library = c.CDLL('./lock.so')\n"
        "vramtrace.start()\n"
        "assert library.ForkBesideAllocation(c.CDLL('libcudart.so.12').cudaMalloc) == 0"
    )
    run(box, script, "timeout", "60")
    assert box.memory("cuda:0")["live_bytes"] == 4096


def test_the_shim_leaves_room_in_static_tls(box):
    """A library that is opened late shares a small reserve with all others that need it."""
    headers = box.run("readelf", "--segments", "--wide", SHIM).stdout
    [fields] = [line.split() for line in headers.splitlines() if line.strip().startswith("TLS")]
    assert int(fields[5], 16) <= 320


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_script_that_was_edited_before_the_start_gives_no_wrong_text(box, is_edited):
    (box.folder / "job.py").write_text(
        "import ctypes as c, sys, time, vramtrace\n"
        "time.sleep(0.05)\n"
        "if sys.argv[1] == 'True': open('job.py', 'w').write('other\\n' * 9)\n"
        "time.sleep(0.05); vramtrace.start()\n"
        "c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), 64)  # mine\n"
    )
    box.run(sys.executable, "job.py", is_edited, env={"PYTHONPATH": str(PYTHON_PATH)})
    [row] = box.json("lines")["lines"]
    assert row["source"] is None if is_edited else row["source"].endswith("# mine")
