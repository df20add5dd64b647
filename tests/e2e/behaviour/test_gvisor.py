"""Under gVisor, which GPU sandboxes use: another kernel, with a vDSO that is linked at the top."""

import json
import subprocess

import pytest
from harness import PROGRAMS, SOURCES, prefix, torch_python


@pytest.fixture
def gvisor(box):
    """Runs a traced command and then a view of its run, in a sandbox whose files go with it."""
    runsc = ["runsc", "--network=none", "--rootless", f"--root={box.folder}/state", "do"]
    box.env["PATH"] += ":/usr/sbin:/sbin"
    with box.start(*runsc, "true", stderr=subprocess.STDOUT) as trial:
        complaint = trial.communicate()[0]
    if trial.returncode != 0:
        pytest.skip(f"this machine cannot run gVisor: {complaint}")

    def run(how, command, view):
        script = f'"$@" && echo && {prefix("launcher")[0]} {view} --json | tr -d "\\n"'
        output = box.run(*runsc, "sh", "-c", script, "sh", *prefix(how), *command).stdout
        printed, _, answer = output.rpartition("\n")
        return printed, json.loads(answer)

    return run


def test_a_native_program_is_traced(box, gvisor, how):
    printed, view = gvisor(how, [PROGRAMS / "runtime_calls"], "lines")
    assert printed == box.run(PROGRAMS / "runtime_calls").stdout
    assert view["complete"]
    allocated = {
        f"allocates {row['device']} {row['allocated_bytes']} {row['line']} {row['file']}"
        for row in view["lines"]
    }
    assert allocated == {line for line in printed.splitlines() if line.startswith("allocates")}


@pytest.mark.pytorch
def test_a_training_loop_has_pytorchs_own_peak(gvisor):
    command = [*torch_python("NEWEST_TORCH"), SOURCES / "pytorch/torch_training.py", "transformer"]
    printed, view = gvisor("launcher", command, "summary")
    [process] = [process for process in view["processes"] if process["split"]]
    ours = {(row["device"], row["layer"]): row["peak_bytes"] for row in process["memory"]}
    for device, (_, allocated, _, reserved) in json.loads(printed)[-1]["counters"].items():
        assert (ours[device, "in_use"], ours[device, "driver"]) == (allocated, reserved)
    assert view["complete"]


@pytest.mark.pytorch
def test_keepers_are_found(gvisor):
    command = [*torch_python("NEWEST_TORCH"), SOURCES / "keepers/leaking.py", "graph"]
    _, view = gvisor("launcher", command, "leaks")
    assert view["leaks"][0]["keepers"][0]["path"] == "state.metric.total -> autograd graph"


@pytest.mark.pytorch
def test_walks_beside_training_threads_change_nothing(box, gvisor):
    command = [*torch_python("NEWEST_TORCH"), SOURCES / "keepers/racing.py", "40", "cuda"]
    printed, view = gvisor("launcher", command, "summary")
    assert printed == box.run(*command).stdout
    assert (view["complete"], view["notes"]) == (True, [])
