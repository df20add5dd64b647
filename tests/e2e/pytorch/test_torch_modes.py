"""Each of PyTorch's allocator modes, against its own counters: distilgpt2 under the newest wheel,
and a small model under the older."""

import collections
import json
import math

import pytest
from compare_counters import is_checkpoint
from harness import SOURCES, VRAMTRACE, Sandbox, line_of, torch_python

pytestmark = pytest.mark.pytorch

SCRIPT = SOURCES / "pytorch/torch_modes.py"
MODELS = {"NEWEST_TORCH": ["distilbert/distilgpt2"], "OLDER_TORCH": []}
MODES = "default", "expandable", "async", "uncached"
Run = collections.namedtuple("Run", "torch mode box statements")
Statement = collections.namedtuple("Statement", "line changes ours theirs")


@pytest.fixture(
    scope="module", params=[(torch, mode) for torch in MODELS for mode in MODES], ids="-".join
)
def run(request, tmp_path_factory):
    torch, mode = request.param
    box = Sandbox(tmp_path_factory.mktemp("modes"))
    command = VRAMTRACE, *torch_python(torch), SCRIPT, mode, *MODELS[torch]
    box.use_clients()
    printed = box.run(*command).stdout
    checkpoints = iter(json.loads(printed))
    statements, line, changes = [], None, []
    latest = collections.defaultdict(lambda: [0, 0, 0, 0])
    for change in box.changes():
        if is_checkpoint(change):
            theirs = next(checkpoints)
            statements.append(Statement(line, changes, latest.copy(), theirs))
            line, changes = theirs["next_line"], []
        else:
            changes.append(change)
            latest[change["device"]] = change["counters"]
    assert len(statements) > 20
    assert next(checkpoints, None) is None
    return Run(torch, mode, box, statements)


def statement_at(run, label):
    [statement] = [each for each in run.statements if each.line == line_of(SCRIPT, f"# {label}")]
    return statement


def tensors(run, label, device="cuda:0", kind="+"):
    changes = statement_at(run, label).changes
    return [c for c in changes if (c["kind"], c["device"], c["api"]) == (kind, device, "PyTorch")]


def described(changes):
    return [(change["shape"], change["dtype"], change["line"]) for change in changes]


def test_after_every_statement_our_bytes_are_pytorchs(run):
    in_graph = {}
    for statement in run.statements:
        # The older wheel's figures for the async back end leave out what a graph allocates.
        if (run.torch, run.mode) == ("OLDER_TORCH", "async"):
            replays = "graph.replay()" in SCRIPT.read_text().splitlines()[(statement.line or 1) - 1]
            for change in statement.changes:
                if change["kind"] == "-":
                    in_graph.pop(change["address"], None)
                elif replays:
                    in_graph[change["address"]] = change["bytes"]
        for device, theirs in statement.theirs["counters"].items():
            ours = statement.ours[device]
            if run.mode in ("default", "expandable"):
                assert ours == theirs, statement.line
            elif run.mode == "async":
                left_out = sum(in_graph.values()) if device == "cuda:0" else 0
                # Its reserved figure has what the pool keeps, and its peak adds two separate peaks
                # once a graph has run.
                assert ours[0] == ours[2] == theirs[0] + left_out, statement.line
                if (statement.line or 0) <= line_of(SCRIPT, "# backward"):
                    assert ours[1] == theirs[1], statement.line
        if run.mode == "uncached":
            # PyTorch has no figures then, but the device has.
            ours = statement.ours["cuda:0"]
            assert ours[0] == ours[2] == statement.theirs["device_used"], statement.line
    assert run.box.memory("cuda:0") == run.box.memory("cuda:0", "framework") | {"layer": "in_use"}
    assert run.box.memory("cuda:0")["peak_bytes"] > 1 << 20
    summary = run.box.json("summary")
    assert (summary["complete"], summary["notes"]) == (True, [])


def test_pinned_bytes_are_pytorchs(run):
    for statement in run.statements:
        host = statement.theirs["host"]
        if "active_bytes.current" in host:
            theirs = [host["active_bytes.current"], host["allocated_bytes.current"]]
        else:
            theirs = [host["allocated_bytes.current"], host["reserved_bytes.current"]]
        assert statement.ours["pinned"][::2] == theirs, statement.line


def test_a_pinned_tensor_is_seen_even_when_it_comes_from_the_cache(run):
    for label, shape, dtype in [
        ("pin", [2, 24], "int64"),
        ("pinned", [300, 7], "float16"),
        ("pinned again", [301, 7], "float16"),
    ]:
        line = line_of(SCRIPT, f"# {label}")
        assert described(tensors(run, label, "pinned")) == [(shape, dtype, line)]
    assert [change["shape"] for change in tensors(run, "unpin", "pinned", "-")] == [[300, 7]]
    before, after = (statement_at(run, label).ours["pinned"] for label in ("unpin", "pinned again"))
    assert (after[0] - before[0], after[2] - before[2]) == (8192, 0)


def test_loaded_tensors_get_their_shapes(run):
    line = line_of(SCRIPT, "# load")
    [entry] = [entry for entry in run.box.log("--device", "cuda:0") if entry.line == line]
    assert {(row[0], row[4], row[5]) for row in entry.rows} == {
        ("+", "<class 'torch.Tensor'>", "torch.float32")
    }
    shapes = [change["shape"] for change in tensors(run, "load") if change["shape"]]
    assert sum(map(math.prod, shapes)) * 4 / (1 << 20) == pytest.approx(entry.tensors, abs=0.05)
    assert [1000, 64] in shapes or [50257, 768] in shapes


def test_every_tensor_has_its_shape_and_the_users_line(run):
    assert described(tensors(run, "copy")) == [([2, 24], "int64", line_of(SCRIPT, "# copy"))]
    assert [change["shape"] for change in tensors(run, "last device", "cuda:1")] == [[5, 9]]
    # Python runs compiled code as the line that defines the function.
    inside = {line_of(SCRIPT, "# hub model"), line_of(SCRIPT, "def forward(self, tokens):")}
    for label in ("forward", "backward", "compiled"):
        added = tensors(run, label)
        assert len(added) > 10
        assert all(change["shape"] is not None and change["dtype"] for change in added), label
        assert {change["file"] for change in added} == {str(SCRIPT)}
        assert {change["line"] for change in added} <= {line_of(SCRIPT, f"# {label}"), *inside}


def test_a_graphs_tensors_go_to_the_line_that_was_captured(run):
    if run.mode == "uncached":
        pytest.skip("PyTorch cannot capture without its cache")
    # With the async back end, they are allocated by each replay. Otherwise, once, at the capture.
    replayed = tensors(run, "replay")
    assert (len(replayed) > 10) == (run.mode == "async")
    assert all(change["shape"] is not None for change in replayed)
    lines = {row["line"] for row in run.box.json("lines", "--device", "cuda:0")["lines"]}
    assert lines & {line_of(SCRIPT, "# captured"), line_of(SCRIPT, "# hub model")}
    assert line_of(SCRIPT, "# replay") not in lines or run.mode == "async"
