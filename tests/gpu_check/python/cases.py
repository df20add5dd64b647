"""cases.py CASE ARGUMENT...: the cases that use the machine's own PyTorch, JAX or CuPy."""

import importlib.util
import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import compare_counters
import compare_mode
from tracing import (
    CANNOT_TELL,
    HERE,
    VRAMTRACE,
    cannot_run,
    execute,
    fact,
    ledger,
    line_of,
    memory,
    plain,
    printed,
    python,
    text,
    trace,
    view,
)

MIB = 1 << 20
TORCH = "torch_workloads.py"
ARRAYS = "array_workloads.py"


def expect(ours, theirs, what):
    assert ours == theirs, f"{what}: we have {ours}, and it should be {theirs}"


def expect_clean_run(*run):
    summary = view("summary", *run)
    expect(summary["complete"], True, "complete")
    expect(summary["out_of_memory"], [], "out of memory")
    expect(
        [row["unknown_frees"] for row in summary["processes"] if row["unknown_frees"]], [], "frees"
    )
    return summary


def expect_counters(process, counters, device="cuda:0"):
    """Of a process that ended without freeing anything after it had noted them."""
    rows = memory(process, "framework", device), memory(process, "driver", device)
    expect(rows[0]["live_bytes"], counters["allocated"], "allocated")
    expect(rows[0]["peak_bytes"], counters["peak"], "the peak")
    assert rows[1]["live_bytes"] >= counters["reserved"], f"{rows[1]} lacks segments: {counters}"


def expect_nothing_missing(summary):
    """Other notes may be true of the machine, such as that a container hides NVML's figure."""
    for note in summary["notes"]:
        fact(f"note: {note}")
        assert not re.search("libunwind|this PyTorch", note), note


def require_idle_gpu():
    [gpu] = [gpu for gpu in view("info", "--python", "false")["gpus"] if gpu["device"] == "cuda:0"]
    if (gpu["used_bytes"] or 0) >= 256 * MIB:
        cannot_run("another process uses the GPU")


def has_torch():
    if execute(*python(), "-c", "import torch; torch.zeros(1).cuda()", statuses=None).returncode:
        cannot_run(f"{sys.executable} has no PyTorch with CUDA")


def counters_match(model):
    compare_counters.compare(trace("torch_training.py", model), ledger())
    expect_nothing_missing(expect_clean_run())


def mode_matches(mode):
    compare_mode.compare(mode, trace("torch_modes.py", mode), ledger())


def running_out_is_explained():
    require_idle_gpu()
    counters = trace(TORCH, "runs_out")
    [failure] = view("summary")["out_of_memory"]
    fact({key: value for key, value in failure.items() if key.endswith("_bytes")})
    expect(failure["cause"], "live_blocks", "the cause")
    expect(failure["line"], line_of(TORCH, "fills"), "the line")
    expect(failure["in_use_bytes"], counters["allocated"], "in use")
    expect(failure["keepers"][0]["path"], "hoard[*] (local of runs_out)", "the keeper")


def benchmark_is_no_error():
    require_idle_gpu()
    said = trace(TORCH, "benchmarks")
    fact(f"PyTorch caught {said['failures']} failures, with cuDNN {said['cudnn']}")
    expect("OUT OF MEMORY" in text("summary"), False, "the alarm")
    if not said["failures"]:
        cannot_run("cuDNN asked for no more than there was" if said["cudnn"] else "no cuDNN")


def blocks_are_named():
    truth = trace(TORCH, "trains", flags=["--ops"])
    blocks = {int(row["address"], 0): row for row in view("live", "--device", "cuda:0")["blocks"]}
    for address, theirs in truth:
        expect({key: blocks[address][key] for key in theirs}, theirs, "a block")
    expect_nothing_missing(view("summary"))


def keeper_is_named():
    trace(TORCH, "leaks")
    leaks = [row for row in view("leaks")["leaks"] if not row["minor"]]
    found = {(row["keepers"][0]["path"], row["keepers"][0]["line"]) for row in leaks}
    expect(found, {("state.total -> autograd graph", line_of(TORCH, "keeps"))}, "the keeper")


def warm_up_is_no_leak():
    fact(f"resident MiB after each step: {trace(TORCH, 'warms_up')}")
    [loop] = view("leaks")["loops"]
    expect(loop["verdict"], "nothing_grows", f"the verdict of {loop}")
    expect("GROWING" in text("summary"), False, "the alarm")


def late_start_is_exact(allocator):
    setting = {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{allocator == 'expandable'}"}
    # The package asks the command where the shim is.
    setting["PATH"] = f"{VRAMTRACE.parent}:{os.environ['PATH']}"
    said = printed(plain(TORCH, "starts_late", env=setting))
    [process] = view("summary", said["run"])["processes"]
    expect(memory(process, "framework")["live_bytes"], said["allocated"], "allocated")
    expect(memory(process, "driver")["live_bytes"], said["reserved"], "reserved")
    assert "cuda:0" in said["screen"], said["screen"]
    blocks = view("live", said["run"], "--device", "cuda:0")["blocks"]
    [late] = [row for row in blocks if int(row["address"], 0) == said["late"]]
    expect((late["line"], late["shape"]), (line_of(TORCH, "late"), [3, 1 << 20]), "a new block")


def fit_is_right():
    require_idle_gpu()
    for size in 2, 8:
        trace(TORCH, "sized", size, flags=["--out", f"size{size}"])
    answer = view("fit", "2=size2", "8=size8")
    fact(answer)
    sizes = [math.ceil(answer["largest"] / share) for share in (1, 0.85, 0.75)]
    ends = printed(plain(TORCH, "tries_sizes", *sizes))
    fact(f"sizes {sizes}: {ends}")
    expect([ends[0], ends[-1]], ["runs", "out of memory"], "the answer, and a third more")


def ranks_are_exact():
    ranks = printed(plain(TORCH, "count_ranks"))
    # A store in a file, so that nothing listens beyond the loopback interface.
    meeting = (
        "--rdzv-backend=c10d",
        "--rdzv-conf=store_type=file",
        f"--rdzv-endpoint={Path.cwd()}/meet",
    )
    torchrun = "-m", "torch.distributed.run", *meeting, "--local-addr=127.0.0.1"
    env = dict.fromkeys(("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"), "lo")
    env["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    command = *python(), *torchrun, f"--nproc-per-node={ranks}", HERE / TORCH, "rank"
    lines = execute(VRAMTRACE, *command, env=env).stdout.splitlines()
    said = [json.loads(line) for line in lines if line.startswith("{")]
    processes = {row["rank"]: row for row in expect_clean_run()["processes"]}
    expect(len(said), ranks, "ranks")
    for theirs in said:
        process = processes[theirs["rank"]]
        expect_counters(process, theirs, f"cuda:{theirs['rank']}")
        direct = [row for split in process["split"] for row in split["direct"]]
        fact(f"rank {theirs['rank']} of {ranks}, on {theirs['backend']}: direct calls {direct}")
        if theirs["backend"] == "nccl" and ranks > 1:
            assert "NCCL" in [row["library"] for row in direct], "NCCL's buffers are not named"


def compiled_is_exact():
    if importlib.util.find_spec("triton") is None or shutil.which("gcc") is None:
        cannot_run("no Triton, or no compiler for it")
    env = {"TORCHINDUCTOR_CACHE_DIR": f"{Path.cwd()}/cache", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    counters = trace(TORCH, "compiles", env=env | {"TRITON_CACHE_DIR": f"{Path.cwd()}/triton"})
    expect_counters(expect_clean_run()["processes"][0], counters)
    files = {row["file"] for row in view("lines", "--device", "cuda:0")["lines"]}
    expect(files, {str(HERE / TORCH)}, "the files")


def stacks_are_right():
    command = VRAMTRACE, "--native", *python(), HERE / "torch_training.py", "convnet"
    output = execute(*command, env={"VRAMTRACE_CHECK_STACKS": "1"}, stderr=subprocess.STDOUT).stdout
    [note] = re.findall("stacks that differ.*", output)
    fact(note)
    (wrong_native, native), (wrong_python, _) = re.findall(r"(\d+) of (\d+)", note)
    expect((wrong_native, wrong_python), ("0", "0"), "stacks that differ")
    assert int(native) > 100, "hardly a stack was checked"


def slowdown_is_small():
    alone, traced = printed(plain(TORCH, "launches")), trace(TORCH, "launches")
    fact(f"microseconds for a small operator: {alone:.2f} alone, and {traced:.2f} traced")
    assert memory(view("summary")["processes"][0], "framework")["allocations"] > 10_000
    assert traced < 1.5 * alone, "it is more than half as slow again"


def trace_arrays(library, **env):
    """An untraced run comes first, or a library that tracing breaks would seem to be absent."""
    if importlib.util.find_spec(library) is None:
        cannot_run(f"{sys.executable} has no {library}")
    if plain(ARRAYS, library, env=env, statuses=(0, CANNOT_TELL)).returncode == CANNOT_TELL:
        cannot_run(f"{library} finds no GPU")
    said = trace(ARRAYS, library, env=env)
    expect_clean_run()
    screen = text("summary")
    for line in screen.splitlines():
        fact(line)
    expect("failure" in screen, False, "a failure")
    assert len(screen.splitlines()) <= 50, "the summary is too long to read"
    return said, screen


def library_is_exact(library):
    said, _ = trace_arrays(library)
    blocks = view("live", "--all", "--device", "cuda:0", "--layer", "framework")["blocks"]
    expect(sum(block["bytes"] for block in blocks), said.pop("in use"), "its own counter")
    for label, shape in said.items():
        ours = [block["shape"] for block in blocks if block["line"] == line_of(ARRAYS, label)]
        assert shape in ours, f"{label}: {ours}"


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
