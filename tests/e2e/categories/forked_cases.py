"""Runs the programs that fork for each case, and finds each case's trace and result."""

import json

from harness import SOURCES, torch_python

WHEELS = ["NEWEST_TORCH", "OLDER_TORCH"]
OUT_OF_MEMORY = 3
ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "0",
    "SIMGPU_DEVICES": "1",  # With two, Trainer would split each batch between them.
}


class Case:
    def __init__(self, box, errors, pid, status):
        self.box, self.errors, self.pid, self.status = box, errors, pid, status

    def ended(self, status=0):
        assert self.status == status, self.errors[-4000:]
        return self

    @property
    def trace(self):
        [trace] = self.box.files(f"pid{self.pid}.vrt")
        return trace

    @property
    def result(self):
        return json.loads((self.box.folder / f"result-{self.pid}.json").read_text())

    def process(self):
        return self.box.json("summary", self.trace)["processes"][0]

    def peak(self, device="cuda:0"):
        rows = {(row["device"], row["layer"]): row for row in self.process()["memory"]}
        return rows[device, "in_use"]["peak_bytes"]

    def blocks(self, moment, device="cuda:0"):
        return self.box.json("live", self.trace, "--at", moment, "--device", device)["blocks"]


def run_cases(box, wheel, program, names, traced=True, **env):
    command = *torch_python(wheel), SOURCES / "categories" / program, *names
    done = (box.trace if traced else box.run)(*command, env=ENVIRONMENT | env)
    return {name: Case(box, done.stderr, **end) for name, end in json.loads(done.stdout).items()}
