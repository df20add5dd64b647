"""llama.cpp's published builds: for the CPU, and for CUDA on the simulated GPU."""

import collections
import re
import signal
import sys

import pytest
from clients import Client, installed
from harness import MIB, SIMGPU, SOURCES, VRAMTRACE, Sandbox

pytestmark = pytest.mark.long

CPU = "llama-9222"
GPUS = [pytest.param(f"llama-{it}", marks=pytest.mark.other_frameworks) for it in (6800, 7880)]
each_build = pytest.mark.parametrize("build", [CPU, *GPUS])
each_gpu_build = pytest.mark.parametrize("build", GPUS)
# The simulated GPU has no kernels for ggml's graph code to find.
NO_GRAPHS = {"GGML_CUDA_DISABLE_GRAPHS": "1"}
DEVICES = {"CUDA0": "cuda:0", "CUDA1": "cuda:1", "CUDA_Host": "pinned"}
KV_BYTES_PER_TOKEN = 4 * 2 * 256 * 2


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("model"))
    box.run(installed("gguf") / "bin/python", SOURCES / "frameworks/make_model.py", "tiny.gguf")
    return box.folder / "tiny.gguf"


@pytest.fixture
def run(tmp_path, model):
    def start(build, case, env=None, **options):
        command = sys.executable, "llama_client.py", installed(build), model, case
        options |= {"cuda": build != CPU and 12, "env": NO_GRAPHS | (env or {})}
        return Client(tmp_path, *command, **options)

    return start


def generate(box, model, build, tokens, layers=99, *, out="runs", **options):
    """Runs one of llama.cpp's own programs."""
    simulated = (SIMGPU / "with-simgpu", "--torch", "12") if build != CPU else ()
    program = installed(build) / "bin/llama-batched-bench"
    settings = "--model", model, "--ctx-size", tokens, "--n-gpu-layers", layers
    work = "-npp", 16, "-ntg", 2, "-npl", 1
    box.env |= NO_GRAPHS | {"SIMGPU_DEVICES": "1"}
    return box.run(*simulated, VRAMTRACE, "--out", out, program, *settings, *work, **options)


@each_build
def test_the_categories_equal_llamas_own_breakdown(run, build):
    client = run(build, "exact")
    assert len(client.counters) == 5
    for point, buffers in client.counters.items():
        theirs, ours = collections.Counter(), collections.Counter()
        for name, figures in buffers.items():
            theirs.update({(DEVICES.get(name, "cpu"), it): figures[it] for it in figures})
        blocks = [block for block in client.blocks(point) if block["category"] != "other"]
        for block in blocks:
            ours[block["device"], block["category"]] += block["bytes"]
        # For the CPU, llama.cpp counts all of the file between its first and its last tensor there.
        for key in {*ours, *theirs} - {("cpu", "weights")}:
            padding = 128 * len(blocks) if key[1] == "weights" else 0
            assert 0 <= theirs[key] - ours[key] <= padding, (point, key, ours, theirs)
    weights = [it["bytes"] for it in client.blocks("decoded") if it["category"] == "weights"]
    [size] = re.findall(r"the weights take (\d+)", client.ran.stdout)
    assert 0 <= sum(weights) - int(size) <= 512 * len(weights)
    assert client.blocks("all freed") == []
    assert client.summary["notes"] == []

    named = {block["name"]: block for block in client.blocks("one context")}
    weight, keys = named["blk.3.ffn_up.weight"], named["cache_k_l0"]
    assert (weight["dtype"], weight["shape"], weight["element_bytes"]) == (
        "q8_0",
        [1024, 256],
        None,
    )
    assert (weight["module_path"], weight["category"]) == ("blk.3.ffn_up", "weights")
    assert (keys["dtype"], keys["shape"], keys["line"]) == (
        "f16",
        [512, 256],
        client.line("A context."),
    )
    assert named["token_embd.weight"]["from"] == "ggml's mapped file"
    assert "lie in the mapped model file" in client.screen


def test_a_buffer_counts_whole_until_a_tensor_is_put_in_it(run):
    client = run(CPU, "by_hand")
    assert client.bytes_by_device("empty") == {"cpu": MIB}
    [tensor] = client.blocks("filled")
    assert (tensor["bytes"], tensor["shape"], tensor["category"]) == (192, [3, 16], "weights")
    assert client.blocks("freed") == []


@pytest.mark.other_frameworks
def test_each_of_two_releases_in_one_process_serves_its_own_calls(run):
    env = {"OTHER_GGML": str(installed("llama-6800") / "lib/libggml-base.so")}
    client = run(CPU, "tail_calls", env=env)
    assert [block["bytes"] for block in client.blocks("made")] == [MIB, 4096, 4096]
    assert client.blocks("end") == []
    assert run(CPU, "exact", env=env).summary["notes"] == []


@each_build
def test_contexts_that_are_never_freed_are_a_leak(run, build):
    client = run(build, "leak", env={"SIMGPU_DEVICES": "1"})
    leak = client.summary["leaks"][0]
    assert (leak["kind"], leak["line"]) == ("growing", client.line("A context."))
    assert leak["bytes_per_step"] >= 512 * KV_BYTES_PER_TOKEN


@each_gpu_build
def test_a_context_that_is_too_long_is_blamed(run, build):
    env = {"SIMGPU_DEVICES": "1", "SIMGPU_CAPACITY": str(1 << 30)}
    client = run(build, "runs_out", env=env, status=1)
    client.assert_ran_out("A context.", "huge_request", KV_BYTES_PER_TOKEN << 20)
    assert "wanted 4.00 GiB for KV cache" in client.screen
    assert "shorten the context (--ctx-size)" in client.screen


@each_gpu_build
@pytest.mark.parametrize("has_vmm", [True, False])
def test_kernels_scratch_is_a_workspace_and_can_run_out(box, model, build, has_vmm):
    box.env["SIMGPU_VIRTUAL_MEMORY"] = str(int(has_vmm))
    generate(box, model, build, 1024)
    [process] = box.json("summary", "runs", "--device", "cuda:0")["processes"]
    assert "workspace" in [row["category"] for row in process["categories"]]
    assert process["split"][0]["direct"] == []
    assert (process["unknown_frees"], process["unseen_frees"]) == (0, 0)

    # ggml aborts then, so no hook gets to report the failure.
    [reserved] = [row["peak_bytes"] for row in process["memory"] if row["layer"] == "driver"]
    box.env["SIMGPU_CAPACITY"] = str(reserved - 1024)
    assert (
        "OUT OF MEMORY on cuda:0"
        in generate(box, model, build, 1024, status=-signal.SIGABRT).stderr
    )


@each_build
def test_the_cost_of_a_longer_context_comes_true(box, model, build):
    def kv_bytes(out):
        [process] = box.json("summary", out)["processes"]
        return sum(row["bytes"] for row in process["categories"] if row["category"] == "kv_cache")

    screen = generate(box, model, build, 1024, out="short").stderr
    generate(box, model, build, 2048, out="long")
    assert "+4.0 MiB  twice the context of 1,024 tokens (--ctx-size)" in screen
    assert kv_bytes("long") - kv_bytes("short") == 4 * MIB
    assert "weights by type: q8_0" in screen


@each_gpu_build
def test_the_cost_of_another_layer_comes_true(box, model, build):
    def on_gpu(layers):
        generate(box, model, build, 1024, layers, out=f"layers{layers}")
        [process] = box.json("summary", f"layers{layers}", "--device", "cuda:0")["processes"]
        kept = [row for row in process["categories"] if row["category"] in ("weights", "kv_cache")]
        return sum(row["bytes"] for row in kept), process["costs"][0]

    (fewer, costs), (more, after) = on_gpu(2), on_gpu(3)
    assert (costs["layers"], costs["gpu_layers"] + 1) == (4, after["gpu_layers"])
    assert more - fewer == pytest.approx(costs["next_layer_bytes"], rel=0.01)


@each_gpu_build
def test_fit_finds_the_longest_context(box, model, build):
    box.env["SIMGPU_CAPACITY"] = str(512 * MIB)
    for tokens in 4096, 8192, 16384:
        generate(box, model, build, tokens, out=str(tokens))
    largest = box.json("fit", "4096=4096", "8192=8192", "16384=16384", "--capacity", "512MiB")[
        "largest"
    ]
    generate(box, model, build, largest)
    assert "OUT OF MEMORY" in generate(box, model, build, int(largest / 0.85), status=1).stderr
