"""Holds a trace of torch_training.py to the counters that PyTorch gave it."""

CHECKPOINT_SHAPE = [7, 11, 13]


def is_checkpoint(change):
    return change["kind"] == "+" and change["shape"] == CHECKPOINT_SHAPE


def compare(checkpoints, changes):
    latest = {device: [0, 0, 0, 0] for device in checkpoints[0]["counters"]}
    ours = []
    for change in changes:
        if change["device"] in latest:
            latest[change["device"]] = change["counters"]
        elif is_checkpoint(change):
            ours.append(dict(latest))
    assert len(ours) == len(checkpoints) > 20, f"{len(ours)} of {len(checkpoints)} checkpoints"
    for counters, theirs in zip(ours, checkpoints):
        assert counters == theirs["counters"], f"we have {counters}, and PyTorch {theirs}"
    assert all(all(counters) for counters in ours[-1].values()), "a device was never used"
