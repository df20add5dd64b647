"""Checks a trace of torch_modes.py against those of PyTorch's figures that are exact on a real GPU
in that mode."""

from pathlib import Path

from compare_counters import is_checkpoint


def agree(mode, device, ours, checkpoint, graph_bytes):
    allocated, _, reserved, _ = ours
    if mode == "async":
        # PyTorch's reserved figure has what the driver's pool keeps, and older releases leave
        # out what a graph allocates.
        left_out = allocated - checkpoint["counters"][device][0]
        return allocated == reserved and left_out in (0, graph_bytes)
    if mode == "uncached":
        # PyTorch has no figures, and the first device's has the context and rounding in it.
        return allocated == reserved and (
            device != "cuda:0" or reserved <= checkpoint["device_used"]
        )
    return ours == checkpoint["counters"][device]


def compare(mode, checkpoints, changes):
    latest = dict.fromkeys(checkpoints[0]["counters"], [0, 0, 0, 0])
    source = Path(__file__).with_name("torch_modes.py").read_text().splitlines()
    replaying, in_graph = False, {}
    for change in changes:
        if change["device"] in latest:
            latest[change["device"]] = change["counters"]
            in_graph.pop(change["address"], None)
            if replaying and change["kind"] == "+":
                in_graph[change["address"]] = change["bytes"]
        elif is_checkpoint(change):
            checkpoint = checkpoints.pop(0)
            for device, ours in latest.items():
                right = agree(mode, device, ours, checkpoint, sum(in_graph.values()))
                assert right, f"{device}: {ours}, and {checkpoint}"
            replaying = "graph.replay()" in source[checkpoint["next_line"] - 1]
    assert not checkpoints, f"{len(checkpoints)} checkpoints are not in the trace"
    assert latest["cuda:0"][1] > 1 << 20, "the model's tensors were not seen"
