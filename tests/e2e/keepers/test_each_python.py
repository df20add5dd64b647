"""Each CPython's objects are read rightly and without harm, with a PyTorch wheel for it."""

import json
import signal
from pathlib import Path

import pytest
from harness import prerequisite
from walks import KEEPERS, assert_race_is_harmless, walks_of

pytestmark = pytest.mark.pytorch

PATHS = {
    "global": "variable",
    "not ascii": "履歴[*]",
    "nested": "nested[*][*][*]",
    "deque": "queue[*]",
    "set": "members[*]",
    "class": "Plain.shared[*]",
    "attribute": "plain.tensor",
    "in dict": "opened.tensor",
    "slot": "slotted.tensor",
    "watchful": "watchful.tensor",
    "subclass": "subclass",
    "on a tensor": "variable.note",
    "weight": "model[*].weight",
    "gradient": "model[*].weight.grad",
    "hook": "model[*]._forward_hooks[*] -> closure -> outputs[*]",
    "default": "with_default.__defaults__[*][*]",
    "cache": "cached -> lru_cache[*]",
    "generator": "batches -> generate() -> batch",
    "a library's task": "batch (local of generate)",
    "storage": "storage",
    "view": "firsts[*]",
    "graph": "total -> autograd graph",
    "grad_fn": "grad_fn -> autograd graph",
    "custom saved": "custom -> autograd graph",
    "custom attribute": "custom -> autograd graph",
    "index": "indexed -> autograd graph",
    "exception": "errors[*] -> traceback",
    "garbage": "(cycle: Plain.me).tensor",
    "local": "_local[*] (local of main)",
    "thread": "_of_thread[*] (local of wait)",
    "unfinished": "(an unfinished expression in main)",
}


@pytest.fixture(params=["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"])
def python(box, request):
    cache = Path(prerequisite("CACHE"))
    box.env["PYTHONPATH"] = str(cache / f"torch-for{request.param}")
    return [cache / f"python{request.param}/bin/python"]


def test_every_way_of_keeping_is_named_and_the_program_notices_nothing(box, python):
    done = box.trace(*python, KEEPERS / "planted.py", "cpu", status=-signal.SIGKILL)
    result = json.loads(done.stdout)
    kept_by = {int(block["address"], 0): block["kept_by"] for block in box.json("live")["blocks"]}
    found = {name: kept_by[address] for name, address in result["addresses"].items()}
    assert "native code" in found.pop("native")
    assert found == PATHS
    assert result["noticed"] == []
    assert [walk["is_whole"] for walk in walks_of(box)] == [True]

    [failure] = box.json("summary")["out_of_memory"]
    hows = {row["path"]: row["how"] for row in failure["keepers"]}
    expected = {"global": "variable", "graph": "autograd_graph"}
    expected |= {name: name for name in ("view", "exception", "garbage")}
    assert {name: hows[PATHS[name]] for name in expected} == expected


def test_walks_beside_training_threads_change_nothing(box, python):
    assert_race_is_harmless(box, python, 40, "cpu")
