"""Trains on the CPU under torch.profiler, and prints its memory events as [address, bytes]."""

import json
import sys

import torch
import torch_training
from torch import nn


def train(front, back, inputs, targets):
    optimizer = torch.optim.Adam([*front.parameters(), *back.parameters()])
    for _ in range(2):
        nn.functional.cross_entropy(back(front(inputs)), targets).backward()
        optimizer.step()
        optimizer.zero_grad()


torch.set_num_threads(1)
activities = [torch.profiler.ProfilerActivity.CPU]
with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
    torch.empty(torch_training.CHECKPOINT_SHAPE)
    train(*torch_training.transformer())
    torch.empty(torch_training.CHECKPOINT_SHAPE)
    train(*torch_training.convnet())
    torch.empty(torch_training.CHECKPOINT_SHAPE)
profile.export_chrome_trace("profile.json")
with open("profile.json") as file:
    events = [event for event in json.load(file)["traceEvents"] if event.get("name") == "[memory]"]
events.sort(key=lambda event: event["ts"])
json.dump([[event["args"]["Addr"], event["args"]["Bytes"]] for event in events], sys.stdout)
