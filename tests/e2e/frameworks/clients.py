"""Runs the programs that use JAX, TensorFlow, CuPy and llama.cpp, and compares their counters."""

import collections
import json
from pathlib import Path

from harness import PYTHON_PATH, SIMGPU, SOURCES, VRAMTRACE, Sandbox, line_of, prerequisite


def installed(release):
    return Path(prerequisite("CACHE"), release)


class Client:
    """One run of a program on two simulated GPUs."""

    def __init__(
        self, folder, python, program, *arguments, cuda=13, status=0, env=None, prefix=(VRAMTRACE,)
    ):
        self.box, self.source = Sandbox(folder), SOURCES / "frameworks" / program
        self.box.env |= {"SIMGPU_DEVICES": "2", "PYTHONPATH": str(PYTHON_PATH), "HOME": str(folder)}
        simulated = (SIMGPU / "with-simgpu", "--framework", cuda) if cuda else ()
        command = *simulated, *prefix, python, self.source, *arguments
        self.ran = self.box.run(*command, status=status, env=env)
        said = [json.loads(line) for line in self.ran.stdout.splitlines() if line.startswith("{")]
        self.counters = {row["point"]: row["counters"] for row in said}
        self.summary = self.box.json("summary")
        self.screen = self.box.view("summary")

    def line(self, label):
        return line_of(self.source, f"# {label}")

    def blocks(self, point, *options):
        return self.box.json("live", "--at", point, "--all", *options)["blocks"]

    def bytes_by_device(self, point, *options):
        sums = collections.Counter()
        for block in self.blocks(point, *options):
            sums[block["device"]] += block["bytes"]
        return sums

    def assert_counters_agree(self):
        assert len(self.counters) >= 4
        for point, devices in self.counters.items():
            used = self.bytes_by_device(point, "--layer", "framework")
            assert {device: used[device] for device in devices} == {
                device: figures["used"] for device, figures in devices.items()
            }, point
        assert self.summary["notes"] == []
        assert "WRONG GPU" not in self.screen

    def made_at(self, label, point):
        """The device, dtype and shape of each block on a GPU from that line."""
        return sorted(
            (block["device"], block["dtype"], block["shape"])
            for block in self.blocks(point)
            if (block["file"], block["line"]) == (str(self.source), self.line(label))
            and block["device"].startswith("cuda")
        )

    def assert_leaks(self, label, bytes_per_step):
        [leak] = [row for row in self.summary["leaks"] if not row["minor"]]
        assert (leak["file"], leak["line"]) == (str(self.source), self.line(label))
        assert (leak["kind"], leak["bytes_per_step"]) == ("growing", bytes_per_step)
        assert "GROWING" in self.screen
        return leak

    def assert_ran_out(self, label, cause, wanted):
        [failure] = self.summary["out_of_memory"]
        assert (failure["file"], failure["line"]) == (str(self.source), self.line(label))
        assert (failure["cause"], failure["bytes"], failure["recovered"]) == (cause, wanted, False)
        return failure
