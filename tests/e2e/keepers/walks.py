"""Reads the walks of a traced program."""

import json
import signal

from harness import PROGRAMS, SOURCES

KEEPERS = SOURCES / "keepers"

# For each tensor of planted.py.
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


def walks_of(box):
    """Those of the process that walked most."""
    outputs = [box.run(PROGRAMS / "dump_walks", trace).stdout for trace in box.files("*.vrt")]
    return [json.loads(line) for line in max(outputs, key=len).splitlines()]


def assert_race_is_harmless(box, python, walks, device):
    """The program's results are as untraced, and nearly every walk finds the planted tensor."""
    command = *python, KEEPERS / "racing.py", walks, device
    assert box.trace(*command).stdout == box.run(*command).stdout
    found = [walk["blocks"].get("planted[*]") == 1 for walk in walks_of(box)]
    print(f"\n{sum(found)} of {walks} walks named the planted tensor")
    assert sum(found) >= 0.95 * walks


def assert_every_way_is_named(box, python, device):
    done = box.trace(*python, KEEPERS / "planted.py", device, status=-signal.SIGKILL)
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
