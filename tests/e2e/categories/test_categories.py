"""Blocks have the category, module and name that the program itself finds for them.

`pytest -s` prints the share of bytes that are right in each setting.
"""

import collections
import functools
import signal

import pytest
from forked_cases import OUT_OF_MEMORY, WHEELS, run_cases
from harness import Sandbox

pytestmark = pytest.mark.pytorch

TORCH = ["adamw", "sgd", "autocast", "accumulation", "checkpointing", "reentrant_checkpointing"]
TORCH += ["ddp", "fsdp", "fsdp2", "compiled", "looped"]
CLIENTS = ["trainer", "lora", "lightning_fit", "generate"]
STOPS = {
    "out_of_memory": (OUT_OF_MEMORY, "oom"),
    "killed_in_forward": (-signal.SIGKILL, "end"),
    "killed_in_backward": (-signal.SIGKILL, "end"),
    "killed_in_first_backward": (-signal.SIGKILL, "end"),
}
MODELS = 2000
LIFETIMES = ["survivors", "compilations", f"short_lived-{MODELS}"]

TRAINING = {"weights", "gradients", "optimizer_state", "activations"}
PRESENT = {
    "generate": {"weights", "kv_cache"},
    "out_of_memory": {"weights", "activations"},
    "killed_in_forward": TRAINING - {"gradients"},
    "killed_in_first_backward": TRAINING - {"optimizer_state"},
}
UNKNOWN = {"categories": ["temporaries", "other", "workspace", "communication"]}

PEAKS = [(wheel, name) for wheel in WHEELS for name in TORCH]
PEAKS += [("NEWEST_TORCH", name) for name in CLIENTS]
ALL = PEAKS + [(wheel, name) for wheel in WHEELS for name in STOPS]
each_setting = pytest.mark.parametrize(("wheel", "name"), ALL)
each_wheel = pytest.mark.parametrize("wheel", WHEELS)


@pytest.fixture(scope="module")
def case(request, tmp_path_factory):
    calls = [item.callspec for item in request.session.items if hasattr(item, "callspec")]
    selected = [call.params.get("name") for call in calls]
    programs = {
        "torch_settings.py": [name for name in [*TORCH, *STOPS] if name in selected],
        "client_settings.py": CLIENTS,
        "lifetimes.py": LIFETIMES,
    }

    @functools.cache
    def run(wheel, program):
        box = Sandbox(tmp_path_factory.mktemp("categories"))
        if program == "client_settings.py":
            box.use_clients()
        return run_cases(box, wheel, program, programs[program])

    def find(wheel, name):
        [program] = [program for program, names in programs.items() if name in names]
        return run(wheel, program)[name].ended(STOPS.get(name, [0])[0])

    return find


def device_of(name):
    return "cpu" if name == "generate" else "cuda:0"


def address_of(block):
    return int(str(block["address"]), 0)


def compared(case, name):
    """Each live block, with the program's truth about it."""
    truth = {int(address): row for address, row in case.result.items()}
    blocks = case.blocks(STOPS[name][1] if name in STOPS else "peak", device_of(name))
    assert set(truth) <= set(map(address_of, blocks)), "the truth is of another moment"
    pairs = [(block, truth.get(address_of(block), UNKNOWN)) for block in blocks]
    return [(block, row) for block, row in pairs if row["categories"] != ["marker"]]


def of_category(pairs, *categories):
    return [(block, row) for block, row in pairs if set(row["categories"]) <= set(categories)]


def assert_mostly(pairs, key, answers, title):
    """At least 99% of the bytes have a `key` that is among the truth's `answers`."""
    wrong = collections.Counter()
    for block, row in pairs:
        if block[key] not in answers(row):
            wrong[f"{block[key]!r}, not {answers(row)}"] += block["bytes"]
    total = sum(block["bytes"] for block, _ in pairs)
    share = 1 - sum(wrong.values()) / total
    print(f"\n| {title} | {key} | {share:.2%} of {total} bytes |")
    assert share >= 0.99, wrong.most_common(8)


@each_setting
def test_the_program_knows_most_of_its_blocks(case, wheel, name):
    """Or calling everything a temporary would pass."""
    pairs = compared(case(wheel, name), name)
    known = [(block, row) for block, row in pairs if row is not UNKNOWN]
    assert {row["categories"][0] for _, row in known} == PRESENT.get(name, TRAINING)
    tensors = sum(block["bytes"] for block, row in pairs if block["shape"] or row is not UNKNOWN)
    assert sum(block["bytes"] for block, _ in known) > tensors / 4


@each_setting
def test_blocks_have_their_category(case, wheel, name):
    pairs = compared(case(wheel, name), name)
    # A workspace is larger than these models, and would hide their errors.
    pairs = [(b, row) for b, row in pairs if row is not UNKNOWN or b["category"] != "workspace"]
    assert_mostly(pairs, "category", lambda row: row["categories"], f"{name} | {wheel}")


@pytest.mark.parametrize(("wheel", "name"), [pair for pair in ALL if pair[1] != "generate"])
def test_activations_have_the_module_that_made_them(case, wheel, name):
    pairs = of_category(compared(case(wheel, name), name), "activations")
    assert_mostly(pairs, "module_path", lambda row: [row["module_path"]], f"{name} | {wheel}")


@each_setting
@pytest.mark.parametrize("key", ["module_path", "name"])
def test_what_belongs_to_a_parameter_has_its_module_and_name(case, wheel, name, key):
    pairs = compared(case(wheel, name), name)
    pairs = of_category(pairs, "weights", "gradients", "optimizer_state")
    said = [(row["categories"][0], block[key]) for block, row in pairs if key in row]
    assert said
    assert said == [(row["categories"][0], row[key]) for _, row in pairs if key in row]


@pytest.mark.parametrize(("wheel", "name"), PEAKS)
def test_the_summary_has_the_categories_of_the_peak(case, wheel, name):
    run, device, sums = case(wheel, name), device_of(name), collections.Counter()
    for block in run.blocks("peak", device):
        sums[block["category"]] += block["bytes"]
    rows = [row for row in run.process()["categories"] if row["device"] == device]
    assert sum(row["bytes"] for row in rows) == run.peak(device)
    assert {row["category"]: row["bytes"] for row in rows if row["bytes"]} == sums


@each_wheel
def test_tracing_adds_no_hook_and_keeps_no_module_or_tensor_alive(case, wheel):
    assert case(wheel, "survivors").result == {"alive": 0, "hooks": 0, "bytes": 0}


@each_wheel
def test_tracing_causes_no_recompile(case, wheel):
    assert case(wheel, "compilations").result == {"graphs": 1}


@each_wheel
def test_a_model_at_a_dead_one_s_address_has_its_own_names(case, wheel):
    run = case(wheel, f"short_lived-{MODELS}")
    result, blocks = run.result, {address_of(block): block for block in run.blocks("end")}
    assert max(result["module_addresses"], result["weight_addresses"]) < MODELS / 2
    paths = [blocks[address]["module_path"] for address in result["outputs"].values()]
    assert paths == [f"layer{number}" for number in range(MODELS)]
    assert blocks[result["last_weight"]]["name"] == f"layer{MODELS - 1}.weight"
