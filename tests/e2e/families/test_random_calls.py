"""Seeded random calls from every family: after each, the ledger equals the simulated GPU's count.

tests/programs/families/random has the program. RANDOM_CALLS_SEEDS=1-200 tries other seeds.
"""

import collections
import os
import re
import shutil

import pytest
from harness import MIB, PROGRAMS

ACTIONS = 4000
DEVICES = 3
MARKER = 1 << 50
# Small enough to fill up.
MACHINE = {"SIMGPU_DEVICES": str(DEVICES), "SIMGPU_CAPACITY": str(96 * MIB)}
BUILDS = ["cuda12", "cuda13", "cuda12_static", "cuda13_static", "rocm5", "rocm6"]

Step = collections.namedtuple("Step", "number function route status stream counts")

# What must happen in every run: a call whose name matches, and the count that it moves, and how.
EVERYWHERE = [
    ("Malloc$|MemAlloc(_v2)?$", "device", "+"),
    ("Pitch", "device", "+"),
    ("Malloc3D$", "device", "+"),
    ("Managed", "managed", "+"),
    ("Host(A|Ma)lloc|(A|Ma)llocHost", "pinned", "+"),
    ("HostRegister", "pinned", "+"),
    ("HostUnregister", "pinned", "-"),
    ("Free(_v2)?$", "device", "-"),
    ("Malloc(3D)?Array|[up]Array(3D)?Create", "device", "+"),
    ("Mipmapped", "device", "+"),
    ("Mipmapped", "device", "-"),
    ("llocAsync", "device", "+"),
    ("FromPoolAsync", "device", "+"),
    ("FreeAsync", "device", "-"),
    ("MemCreate", "device", "+"),
    ("MemRelease", "device", "-"),
    ("MemUnmap", "device", "-"),
    ("MemMap", "imported", "+"),
    ("IpcOpen", "imported", "+"),
    ("IpcClose", "imported", "-"),
    ("ImportPointer", "imported", "+"),
    ("MappedBuffer", "imported", "+"),
    ("Reset|ThreadExit", "device", "-"),
]
GRAPHS = [("GraphLaunch", "device", "+"), ("GraphLaunch", "device", "-")]
CUDA = [
    ("FromPoolAsync", "pinned", "+"),
    ("MemCreate", "pinned", "+"),
    ("llocAsync_ptsz", "device", "+"),
    ("CtxDestroy", "device", "-"),
    ("PrimaryCtxRelease", "device", "-"),
]
CUDA_ROUTES = {
    "linked",
    "dlsym",
    "cuGetProcAddress",
    "cuGetProcAddress_v2",
    *(f"cudaGetDriverEntryPoint{by}{twin}" for by in ("", "ByVersion") for twin in ("", "_ptsz")),
}
EXPECTED = {
    "cuda12": (EVERYWHERE + GRAPHS + CUDA, CUDA_ROUTES),
    "cuda13": (EVERYWHERE + GRAPHS + CUDA + [("FromPoolAsync", "managed", "+")], CUDA_ROUTES),
    "rocm5": (EVERYWHERE, {"linked", "dlsym"}),
    "rocm6": (EVERYWHERE + GRAPHS, {"linked", "dlsym", "hipGetProcAddress"}),
}


def seeds(build):
    first, _, last = os.environ.get("RANDOM_CALLS_SEEDS", "").partition("-")
    if first:
        return range(int(first), int(last or first) + 1)
    return [2 * BUILDS.index(build) + 1, 2 * BUILDS.index(build) + 2]


def read_steps(output, vendor):
    places = ["pinned", "managed"]
    for device in range(DEVICES):
        places += [f"{vendor}:{device}", f"imported {vendor}:{device}"]
    for line in output.splitlines():
        number, function, route, status, stream, *counts = line.split()
        counts = {place: int(count) for place, count in zip(places, counts) if count != "0"}
        yield Step(int(number), function, route, int(status), int(stream), counts)


def read_ledger(changes):
    """At each marker: its number, the live bytes, and the blocks that came since the last one."""
    counts, new_blocks = {}, []
    for change in changes:
        if change["kind"] != "!":
            counts[change["device"]] = change["counters"][2]
            counts[f"imported {change['device']}"] = change["imported"]
        if change["kind"] == "+":
            new_blocks.append(change)
        if change["kind"] == "!" and 0 < change["bytes"] - MARKER < 1 << 30:
            yield change["bytes"] - MARKER, {k: v for k, v in counts.items() if v}, new_blocks
            new_blocks = []


def check_new_block(step, block, static):
    # A free that fails takes the block away, and brings it back.
    if step.status != 0:
        return
    # A graph's blocks count for the calls that made its nodes, and imported ones for their import.
    if step.route == "free" or re.search("GraphLaunch|MemMap", step.function):
        return
    # A static runtime's calls are seen only where they reach the driver.
    if not (static and step.function.startswith("cuda")):
        assert block["api"] == re.sub("_.*", "", step.function), step
    # 1 and 2 name the default streams.
    if step.stream > 2:
        assert block["stream"] == step.stream, step


def moves(steps):
    """Each function, with the kinds of count that it has moved up or down."""
    for before, after in zip(steps, steps[1:]):
        for place in before.counts.keys() | after.counts.keys():
            if change := after.counts.get(place, 0) - before.counts.get(place, 0):
                kind = re.sub(r"^\w+:\d$", "device", place.split()[0])
                yield after.function, kind, "+" if change > 0 else "-"


@pytest.mark.parametrize("build", BUILDS)
def test_the_ledger_equals_the_devices_own_count_after_every_call(box, build):
    moved, routes, statuses = set(), set(), set()
    for seed in seeds(build):
        output = box.trace(PROGRAMS / f"random_calls_{build}", seed, ACTIONS, env=MACHINE).stdout
        steps = list(read_steps(output, "hip" if build.startswith("rocm") else "cuda"))
        ledger = list(read_ledger(box.changes()))
        assert [number for number, _, _ in ledger] == [step.number for step in steps]
        for step, (_, counts, new_blocks) in zip(steps, ledger):
            assert counts == step.counts, f"seed {seed}, {step}"
            for block in new_blocks:
                check_new_block(step, block, build.endswith("static"))

        moved |= set(moves(steps[:-1]))
        routes |= {step.route for step in steps[:-1]}
        statuses |= {step.status for step in steps}
        shutil.rmtree(box.folder / "vramtrace-runs")

    events, expected_routes = EXPECTED[build.removesuffix("_static")]
    for pattern, *move in events:
        assert any(re.search(pattern, name) and rest == move for name, *rest in moved), pattern
    assert routes == expected_routes
    # Success, a bad argument, no memory, and memory that is not registered.
    assert statuses >= {0, 1, 2, 713}


@pytest.mark.parametrize("build", ["cuda13", "rocm6"])
def test_every_call_returns_as_without_us(box, build):
    def statuses(output):
        return [line.split()[1:4] for line in output.splitlines()]

    command = PROGRAMS / f"random_calls_{build}", 99, ACTIONS
    traced = box.trace(*command, env=MACHINE).stdout
    assert statuses(traced) == statuses(box.run(*command, env=MACHINE).stdout)
