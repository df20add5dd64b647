"""Healthy runs of popular libraries raise no alarm, and their steps are the program's own."""

import json

import pytest
from harness import MIB, SOURCES, Sandbox, torch_python

pytestmark = pytest.mark.pytorch

STEPS = {
    "trainer": 12,
    "trainer_accumulating": 12,
    "trainer_evaluating": 12,
    "trainer_lora": 12,
    "generate_once": None,  # Tokens are no steps.
    "generate_server": 30,
    "lightning_validating": 4 * 12,
    "ddp": 12,
    "fsdp": 12,
    "fsdp2": 12,
}
ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "0",
    "SIMGPU_DEVICES": "1",  # With two, Trainer would split each batch between them.
}
each_case = pytest.mark.parametrize("case", STEPS)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The sandbox, and the trace of each case."""
    box = Sandbox(tmp_path_factory.mktemp("healthy"))
    box.use_clients()
    command = *torch_python("NEWEST_TORCH"), SOURCES / "verdicts/healthy_clients.py", *STEPS
    pids = json.loads(box.trace(*command, env=ENVIRONMENT).stdout)
    return box, {case: box.files(f"pid{pid}.vrt")[0] for case, pid in pids.items()}


@each_case
def test_the_run_is_traced_whole_and_is_large_enough_for_an_alarm(run, case):
    box, traces = run
    summary = box.json("summary", traces[case])
    assert summary["complete"]
    device = "cpu" if case.startswith("generate") else "cuda:0"
    peaks = [
        row["peak_bytes"] for row in summary["processes"][0]["memory"] if row["device"] == device
    ]
    assert max(peaks) > 8 * MIB


@each_case
def test_a_healthy_run_raises_no_alarm(run, case):
    box, traces = run
    answer = box.json("leaks", traces[case])
    assert [row for row in answer["leaks"] if not row.get("minor")] == []
    assert [loop["host_bytes_per_step"] for loop in answer["loops"]] == [None]
    assert "GROWING" not in box.view("summary", traces[case])


@each_case
def test_the_steps_are_the_programs_own(run, case):
    box, traces = run
    assert box.json("leaks", traces[case])["loops"][0]["steps"] == STEPS[case]
