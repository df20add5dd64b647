"""PyTorch's own CUDA wheels on the simulated GPU, against PyTorch's own counters."""

import collections
import json
import re

import pytest
from compare_counters import compare, is_checkpoint
from harness import MIB, SOURCES, VRAMTRACE, Sandbox, line_of, parse_log, torch_python

pytestmark = pytest.mark.pytorch

TRAINING = SOURCES / "pytorch/torch_training.py"
PROFILED = SOURCES / "pytorch/torch_profiled.py"
STATEMENTS = SOURCES / "pytorch/torch_statements.py"
TENSOR = "<class 'torch.Tensor'>"
Traced = collections.namedtuple("Traced", "box printed changes")


@pytest.fixture(scope="module", params=["NEWEST_TORCH", "OLDER_TORCH"])
def trace(request, tmp_path_factory):
    """Runs a script under one wheel, once for each set of arguments."""
    done = {}

    def run(*arguments, options=(), **env):
        key = arguments, options, str(env)
        if key not in done:
            box = Sandbox(tmp_path_factory.mktemp("torch"))
            command = [VRAMTRACE, *options, *torch_python(request.param), *arguments]
            done[key] = Traced(box, json.loads(box.run(*command, env=env).stdout), box.changes())
        return done[key]

    return run


def at(label, items, key=lambda item: item.line):
    line = line_of(STATEMENTS, f"# {label}")
    return [item for item in items if key(item) == line]


def added_at(label, changes):
    added = [change for change in changes if change["kind"] == "+" and change["api"] == "PyTorch"]
    return at(label, added, lambda change: change["line"])


@pytest.mark.parametrize("model", ["transformer", "convnet"])
def test_after_every_statement_our_bytes_are_pytorchs(trace, model):
    box, checkpoints, changes = trace(TRAINING, model)
    assert list(checkpoints[0]["counters"]) == ["cuda:0", "cuda:1"]
    compare(checkpoints, changes)
    for device, (_, allocated_peak, _, reserved_peak) in checkpoints[-1]["counters"].items():
        assert box.memory(device, "framework")["peak_bytes"] == allocated_peak
        assert box.memory(device, "in_use")["peak_bytes"] == allocated_peak
        assert box.memory(device, "driver")["peak_bytes"] == reserved_peak
    assert box.json("summary")["notes"] == []


def test_a_transformers_step_has_shapes_and_the_running_line(trace, record_property):
    _, checkpoints, changes = trace(TRAINING, "transformer")
    lines = iter(checkpoint["next_line"] for checkpoint in checkpoints)
    running, steps, last_step = None, 0, collections.Counter()
    for change in changes:
        if is_checkpoint(change):
            running = next(lines)
            steps += running == line_of(TRAINING, "front(inputs.to(DEVICES[0]))")
        elif change["kind"] == "+" and change["device"] != "cpu":
            assert (change["file"], change["line"]) == (str(TRAINING), running)
            if steps == 3 and change["api"] != "cudaMalloc":
                described = change["shape"] is not None and change["dtype"] != ""
                last_step["described" if described else change["api"]] += change["bytes"]
    record_property("bytes", dict(last_step))
    assert last_step["described"] > 50 * MIB
    # The scratch memory of cuBLAS and of reductions is no tensor, and is named as what it is.
    assert set(last_step) == {"described", "workspace"}


def test_on_the_cpu_a_transformers_steps_have_shapes_and_lines(trace, record_property):
    changes = trace(PROFILED).changes
    first, second, _ = [index for index, change in enumerate(changes) if is_checkpoint(change)]
    added = [change for change in changes[first:second] if change["kind"] == "+"]
    described = [change for change in added if change["shape"] is not None and change["dtype"]]
    share = sum(change["bytes"] for change in described) / sum(change["bytes"] for change in added)
    record_property("share", share)
    assert share >= 0.99
    assert {change["file"] for change in added} == {str(PROFILED), str(TRAINING)}


def test_on_the_cpu_our_events_are_the_profilers(trace):
    _, theirs, changes = trace(PROFILED)
    first, _, last = [index for index, change in enumerate(changes) if is_checkpoint(change)]
    ours = [[c["address"], int(f"{c['kind']}{c['bytes']}")] for c in changes[first : last + 2]]
    assert len(ours) > 4000
    assert ours == theirs


def test_the_log_reads_like_memtrackers(trace):
    box = trace(STATEMENTS).box
    [log] = box.files("*-cuda0-gpu_mem_track.txt")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-pid\d+-cuda0-gpu_mem_track.txt", log.name)
    assert parse_log(log.read_text())[0].line == line_of(STATEMENTS, "# batch")
    batch, temporary, deleted = box.log("--device", "cuda:0")[:3]
    assert batch.rows == [("+", "1", "(30, 3, 512, 512)", "90.0", TENSOR, "torch.float32")]
    assert (batch.function, batch.tensors, batch.allocated) == ("<module>", 90.0, 90.0)
    assert temporary.rows == [("+", "1", "(40, 3, 512, 512)", "60.0", TENSOR, "torch.float16")]
    assert "peak 270.0 Mb" in temporary.extras
    assert deleted.rows == [("-", *batch.rows[0][1:])]
    assert (deleted.line, deleted.allocated) == (line_of(STATEMENTS, "# del"), 60.0)


def test_each_way_of_making_a_tensor_gives_its_shape_and_dtype(trace):
    _, printed, changes = trace(STATEMENTS)

    def described(label):
        return [[c["shape"], c["dtype"], c["device"]] for c in added_at(label, changes)]

    assert described("resize") == [[[3, 5], "int16", "cuda:1"]]
    assert described("scalar") == [[[], "float32", "cuda:0"]]
    assert described("cpu") == [[[256, 1024], "float32", "cpu"]]
    assert [change["strides"] for change in added_at("strided", changes)] == [[1, 2]]
    assert [change["bytes"] for change in added_at("shared", changes)] == [MIB]
    # It follows three exceptions, none of which may leave its shape behind.
    assert described("storage") == [[None, "", "cuda:0"]]
    assert len(printed["dtypes"]) > 30
    assert [row[:2] for row in described("dtypes")] == printed["dtypes"]


def test_a_workspace_is_in_use_but_is_no_tensor(trace):
    box, _, changes = trace(STATEMENTS)
    [workspace, *_] = at(
        "matmul", [c for c in changes if c["api"] == "workspace"], lambda c: c["line"]
    )
    assert workspace["bytes"] >= MIB
    entries = box.log("--device", "cuda:0")
    [entry] = at("matmul", entries)
    assert entry.tensors - entries[entries.index(entry) - 1].tensors == pytest.approx(2.0)
    assert [change["bytes"] for change in added_at("resized storage", changes)] == [8192]


def test_out_of_memory_is_one_failure_at_the_line_that_asked(trace):
    box = trace(STATEMENTS).box
    [entry] = at("too large", box.log("--device", "cuda:0"))
    assert entry.rows == [
        ("!", "1", f"({1 << 40},)", "1048576.0", TENSOR, "torch.uint8 | out of memory")
    ]
    assert box.memory("cuda:0")["failed"] == box.memory("cpu")["failed"] == 1
    assert box.memory("cuda:0", "driver")["failed"] >= 1


def test_autograd_threads_take_the_line_of_their_own_backward(trace):
    changes = trace(STATEMENTS).changes
    for label, shape in [("first", [29, 3]), ("second", [31, 3])]:
        added = [c for c in changes if c["kind"] == "+" and c["shape"] == shape]
        assert len(added) >= 300
        assert {change["line"] for change in added} == {line_of(STATEMENTS, f"# {label}")}
    assert len(added_at("nested", changes)) >= 3
    [custom] = added_at("custom backward", changes)
    assert custom["python_stack"][-1][1] == line_of(STATEMENTS, "# nested")
    assert {change["file"] for change in changes} == {str(STATEMENTS)}


def test_the_end_is_before_pythons_teardown(trace):
    box, printed, _ = trace(STATEMENTS)
    assert box.memory("cuda:0")["live_bytes"] == printed["allocated"] > 60 * MIB


def test_data_loader_workers_are_traced_but_get_no_log(trace):
    box, printed, _ = trace(STATEMENTS)
    summary = box.json("summary")
    assert (printed["total"], summary["complete"], len(summary["processes"])) == (28, True, 3)
    assert [path.name.split("-")[-2] for path in box.files("*.txt")] == ["cpu", "cuda0", "cuda1"]
    assert "2 more processes used only the CPU" in box.view("summary")


ONE_TENSOR = "-c", "import torch; print(torch.empty(1000, device='cuda').numel())"


def test_native_adds_native_stacks_to_tensors(trace):
    def depths(traced):
        return [change["native_depth"] for change in traced.changes if change["api"] == "PyTorch"]

    assert not any(depths(trace(STATEMENTS))[:5])
    assert min(depths(trace(*ONE_TENSOR, options=("--native",)))) > 10


def test_the_cache_can_be_switched_off_while_the_program_runs(trace):
    script = (
        "import torch\n"
        "cached = torch.empty(1 << 19, device='cuda')\n"
        "torch.cuda.memory.caching_allocator_enable(False)\n"
        "uncached = torch.empty(1 << 19, device='cuda')\n"
        "print(0)"
    )
    box = trace("-c", script).box
    entries = box.log("--device", "cuda:0")
    row = ("+", "1", f"({1 << 19},)", "2.0", TENSOR, "torch.float32")
    assert [(entry.line, entry.rows) for entry in entries] == [(2, [row]), (4, [row])]
    assert box.memory("cuda:0", "driver")["live_bytes"] == 22 * MIB


def test_inductors_buffers_have_shapes_and_the_users_line(box):
    script = SOURCES / "pytorch/torch_inductor.py"
    env = {
        "TORCHINDUCTOR_CACHE_DIR": str(box.folder / "cache"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    theirs = json.loads(box.trace(*torch_python("NEWEST_TORCH"), script, env=env).stdout)
    changes = [change for change in box.changes() if change["device"] == "cuda:0"]
    assert box.memory("cuda:0")["live_bytes"] == theirs[0]
    assert {change["file"] for change in changes} == {str(script)}
    added = [change for change in changes if change["kind"] == "+"]
    generated = [c for c in added if str(box.folder / "cache") in c["python_stack"][0][0]]
    assert {(64, 80), (80,)} <= {tuple(change["shape"] or ()) for change in generated}
