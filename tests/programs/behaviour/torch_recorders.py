"""Runs PyTorch's profiler and its memory recorder at once, after an error in a tensor's making."""

import contextlib
import json
import sys

import torch

kept = torch.empty(64, device="cuda")
view = kept[:2]
with contextlib.suppress(RuntimeError):
    torch.empty(-1, dtype=torch.float64, device="cuda")
view.set_(kept.untyped_storage(), 4, (4, 2))
bare = torch.UntypedStorage(2048, device="cuda")  # bare

torch.cuda.memory._record_memory_history(stacks="all")
activities = [torch.profiler.ProfilerActivity.CPU]
with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
    first = torch.empty(1024, device="cuda")  # first
    second = torch.empty(4096, device="cuda")  # second
    del first

recorded = [
    [
        event["size"],
        next(frame["line"] for frame in event["frames"] if frame["filename"] == __file__),
    ]
    for event in torch.cuda.memory._snapshot()["device_traces"][0]
    if event["action"] == "alloc"
]
profiled = [event.device_memory_usage for event in profile.events() if event.device_memory_usage]
json.dump({"recorded": recorded, "profiled": profiled}, sys.stdout)
