"""A budget passes only if it has compared two different, whole, successful runs."""

import shutil
import sys

import pytest
from harness import MIB, ROOT, VRAMTRACE

PRELUDE = """\
import ctypes, multiprocessing, os, subprocess, sys
runtime, block = ctypes.CDLL("libcudart.so.12"), ctypes.byref(ctypes.c_void_p())
def gpu(size, device=0):
    runtime.cudaSetDevice(device)
    runtime.cudaMalloc(block, ctypes.c_size_t(size))
def managed(size): runtime.cudaMallocManaged(block, ctypes.c_size_t(size), 1)
def pinned(size): runtime.cudaMallocHost(block, ctypes.c_size_t(size))
def cpu(size):
    word, text = ctypes.c_size_t, ctypes.c_char_p
    hooks = (word * 2).in_dll(ctypes.CDLL(None), "vramtrace_hooks")
    ctypes.PYFUNCTYPE(None, text, text, word, word)(hooks[1])(b"pool", b"cpu", 4096, size)
"""


def trace(box, body, command="exec {}", **options):
    """Returns the run's folder."""
    before = set(box.folder.glob("vramtrace-runs/*"))
    (box.folder / "train.py").write_text(PRELUDE + body)
    box.trace("sh", "-c", command.format(f"{sys.executable} train.py"), **options)
    [run] = set(box.folder.glob("vramtrace-runs/*")) - before
    return run


def verdict(box, *view, limit="1T"):
    with box.start(VRAMTRACE, *view, "--fail-over", limit) as process:
        errors = process.communicate()[1]
    assert process.returncode == (1 if errors else 0), errors
    return errors


def assert_fails_every_budget(box, good, bad, why):
    for view in (["summary", bad], ["diff", good, bad], ["diff", bad, good]):
        assert why in verdict(box, *view)
    assert why in box.view("diff", good, bad)


@pytest.mark.parametrize(
    ("body", "command", "status", "why"),
    [
        ("gpu(1 << 50)", "exec {}", 0, "ran out of memory on cuda:0"),
        ("raise ValueError", "exec {}", 1, "its command exited with status 1"),
        ("os._exit(3)", "exec {}", 3, "its command exited with status 3"),
        ("ctypes.CDLL(None).quick_exit(4)", "exec {}", 4, "its command exited with status 4"),
        ("os.execlp('false', 'false')", "exec {}", 1, "its command exited with status 1"),
        ("", "{}; exit 5", 5, "its command exited with status 5"),
        ("sys.exit(int(os.getenv('RANK')))", "RANK=0 {0}; RANK=1 {0}; true", 0, "rank 1 exited"),
    ],
)
def test_a_run_that_failed_passes_no_budget(box, how, body, command, status, why):
    good = trace(box, "gpu(100)", how=how)
    bad = trace(box, "gpu(10)\n" + body, command, status=status, how=how)
    assert_fails_every_budget(box, good, bad, why)


def test_a_copied_trace_keeps_its_status(box):
    good, bad = trace(box, "gpu(100)"), trace(box, "gpu(10); sys.exit(2)", status=2)
    assert box.json("summary", bad)["processes"][0]["exit_status"] == 2
    shutil.copy(*bad.glob("*.vrt"), box.folder / "baseline.vrt")
    assert_fails_every_budget(box, good, "baseline.vrt", "exited with status 2")


@pytest.mark.parametrize("rank", ["", "RANK=0"])
@pytest.mark.parametrize(
    "worker",
    [
        "if os.fork() == 0: gpu(10); os._exit(1)\nos.wait()",
        "if sys.argv[1:]: gpu(10); sys.exit(1)\nsubprocess.run([sys.executable, 'train.py', '1'])",
        "gpu(10)\nwith multiprocessing.Pool(1) as pool: pool.map(cpu, [1000])",
    ],
    ids=["forked", "started", "terminated"],
)
def test_a_workers_end_is_not_the_runs(box, how, rank, worker):
    trace(box, f"{worker}\ngpu(100)", rank + " {}", how=how)
    assert len(box.json("summary")["processes"]) == 2
    assert verdict(box, "summary") == ""


def test_a_released_trace_without_a_status_is_a_baseline(box):
    baseline = ROOT / "tests/traces/format3-train.vrt"
    assert box.json("summary", baseline)["processes"][0]["exit_status"] is None
    trace(box, "gpu(100)")
    assert verdict(box, "diff", baseline, limit="0%") == ""


@pytest.mark.parametrize(
    ("call", "device"),
    [("managed({})", "managed"), ("pinned({})", "pinned"), ("gpu({}, 1)", "cuda:1")],
)
@pytest.mark.parametrize("beside", [1024, 1024 * MIB])
def test_every_kind_of_device_memory_counts(box, call, device, beside):
    trace(box, f"gpu({beside}); " + call.format(MIB))
    trace(box, f"gpu({beside}); " + call.format(513 * MIB))
    for limit in "5%", "511MiB":
        assert f"grew by 512.0 MiB on {device}" in verdict(box, "diff", limit=limit)
    assert verdict(box, "diff", limit="512MiB") == ""
    assert f"{device}  peak 1.0 MiB -> 513.0 MiB (+512.0 MiB" in box.view("diff")
    assert "the peak of" in verdict(box, "summary", limit="512MiB")


def test_another_gpu_or_the_cpus_tensors_fail_no_budget(box):
    trace(box, "gpu(1000); cpu(10)")
    trace(box, "gpu(1000, 1); cpu(1 << 30)")
    assert verdict(box, "diff", limit="0%") == verdict(box, "summary", limit="1000") == ""


def test_a_run_is_never_compared_with_itself(box):
    run = trace(box, "gpu(100)")
    shutil.copy(*run.glob("*.vrt"), box.folder / "copy.vrt")
    for runs in ([run], [run, run], ["copy.vrt"], ["copy.vrt", "vramtrace-runs"]):
        assert "are the same run" in verdict(box, "diff", *runs)
    assert "these two are the same run" in box.view("diff", run)


def test_a_baseline_may_lie_in_the_folder_of_runs(box):
    shutil.move(*trace(box, "gpu(100)").glob("*.vrt"), box.folder / "vramtrace-runs/baseline.vrt")
    newest = trace(box, "gpu(1000)")
    runs = "vramtrace-runs/baseline.vrt", "vramtrace-runs"
    assert "grew by 900 B" in verdict(box, "diff", *runs, limit="5%")
    view = box.json("diff", *runs)
    assert (view["run_before"], view["run_after"]) == (str(box.folder / runs[0]), str(newest))
    assert box.memory("cuda:0")["peak_bytes"] == 1000


def test_runs_go_by_their_recorded_start_whatever_they_are_named(box, how):
    names = ["z-first", "2099-01-01_00-00-00.000000Z-pid1", "bigger-batch"]
    for size, name in enumerate(names, 1):
        run = trace(box, f"gpu({size})", how=how)
        run.rename(run.with_name(name))
    (box.folder / "vramtrace-runs/latest").symlink_to(names[-1])
    (box.folder / "vramtrace-runs/notes").mkdir()
    (box.folder / "vramtrace-runs/z-first/touched").touch()
    assert box.memory("cuda:0")["peak_bytes"] == 3
    assert box.view("diff").endswith(
        f"before: vramtrace-runs/{names[1]}\nafter: vramtrace-runs/{names[2]}\n"
    )
    assert f"After: `vramtrace-runs/{names[2]}`" in box.view("diff", "--markdown")


def test_a_renamed_run_without_allocations_is_still_the_newest(box):
    trace(box, "gpu(100)")
    run = trace(box, "")
    run.rename(run.with_name("empty"))
    assert "empty has no allocations" in verdict(box, "summary")
