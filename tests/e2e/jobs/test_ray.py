"""Ray Train, on a host whose only network is its loopback."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from harness import (
    MIB,
    SHIM,
    SOURCES,
    VRAMTRACE,
    eventually,
    line_of,
    prerequisite,
    torch_python,
)
from namespaces import new_host

pytestmark = [pytest.mark.pytorch, pytest.mark.ray]

SCRIPT = SOURCES / "jobs/ray_train.py"


@pytest.fixture
def host(box):
    (box.folder / "site-packages").symlink_to(Path(prerequisite("CACHE"), "ray"))
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as sockets:
        box.env |= {
            "PYTHONPATH": str(box.folder / "site-packages"),
            "HOME": str(box.folder),
            "RAY_TMPDIR": sockets,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "disabled",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        with new_host(box, "localhost") as host:
            yield host


@contextlib.contextmanager
def running_cluster(host):
    """The cluster lasts until its script's input ends."""
    script = """import ray, sys
cluster = ray.init(num_cpus=4, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20,
                   _node_ip_address="127.0.0.1")
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()"""
    with host.start(*torch_python("NEWEST_TORCH"), "-c", script, stderr=None) as cluster:
        try:
            host.env["RAY_ADDRESS"] = cluster.stdout.readline().strip()
            yield
        finally:
            cluster.communicate()


def assert_one_run_blames_rank_1(host):
    [run] = (host.folder / "vramtrace-runs").iterdir()
    eventually(lambda: host.json("summary")["complete"])
    summary = host.json("summary")
    on_gpus = [
        (process["rank"], row["device"])
        for process in summary["processes"]
        for row in process["memory"]
        if row["layer"] == "in_use" and row["device"] != "cpu"
    ]
    assert on_gpus == [(0, "cuda:0"), (1, "cuda:1")]
    [leak] = host.json("leaks")["leaks"]
    assert (leak["rank"], leak["bytes_per_step"]) == (1, MIB)
    assert (leak["file"], leak["line"]) == (str(SCRIPT), line_of(SCRIPT, "The guilty line."))
    assert summary["notes"] == []
    host.view("summary", "--fail-over", "1GiB")  # A run that failed would not pass.
    return run


def test_a_script_that_starts_ray_gets_one_run_with_its_workers_ranks(host):
    *simulated, python = torch_python("NEWEST_TORCH")
    errors = host.run(*simulated, VRAMTRACE, python, SCRIPT).stderr
    assert errors.count("vramtrace: 2 ranks on 1 host") == 1
    assert_one_run_blames_rank_1(host)


def test_a_job_on_a_running_cluster_gets_one_run_through_its_runtime_env(host):
    *simulated, python = torch_python("NEWEST_TORCH")
    stand_ins = host.run(*simulated, "printenv", "LD_PRELOAD").stdout.strip()
    variables = f"LD_PRELOAD={SHIM}:{stand_ins}", f"VRAMTRACE_OUT={host.folder}/vramtrace-runs"
    with running_cluster(host):
        host.run(*simulated, python, SCRIPT, *variables)
        run = assert_one_run_blames_rank_1(host)
    assert run.name.startswith("job-ray02000000-")


def test_a_driver_that_passes_its_run_on_to_a_running_cluster_prints_the_summary(host):
    *simulated, python = torch_python("NEWEST_TORCH")
    with running_cluster(host):
        errors = host.run(
            *simulated, VRAMTRACE, python, SCRIPT, "LD_PRELOAD", "VRAMTRACE_RUN"
        ).stderr
        assert "vramtrace: 2 ranks on 1 host" in errors
        assert_one_run_blames_rank_1(host)
