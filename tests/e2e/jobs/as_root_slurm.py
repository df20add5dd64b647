"""Real Slurm, on two hosts of our own. scripts/root-check runs it; CI does not."""

import contextlib
import signal

import pytest
from harness import PROGRAMS, SHIM, VRAMTRACE, eventually
from namespaces import two_hosts
from test_jobs import RANK, assert_one_run_blames, ranks_of_each_run

SETTINGS = """
ClusterName=test
SlurmctldHost=alpha
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
StateSaveLocation={folder}/local/state
SlurmdSpoolDir={folder}/local/spool
SlurmctldPidFile={folder}/local/slurmctld.pid
SlurmdPidFile={folder}/local/slurmd.pid
ReturnToService=2
NodeName=alpha,beta CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
SRUN = ["srun", "--nodes", 2, "--ntasks", 4]
HOSTS = ["alpha", "alpha", "beta", "beta"]


@pytest.fixture
def cluster(box):
    (box.folder / "slurm.conf").write_text(SETTINGS.format(folder=box.folder))
    box.env["SLURM_CONF"] = str(box.folder / "slurm.conf")
    with two_hosts(box) as (alpha, beta), contextlib.ExitStack() as daemons:
        log = daemons.enter_context((box.folder / "daemons.log").open("w"))
        for host, name in ((alpha, "slurmctld"), (alpha, "slurmd"), (beta, "slurmd")):
            host.shell("mkdir -p local/state local/spool")
            daemon = daemons.enter_context(host.start(name, "-D", stdout=log, stderr=log))
            daemons.callback(daemon.kill)
        eventually(lambda: alpha.shell("sinfo --noheader --format '%D %t' || true") == "2 idle\n")
        yield alpha


@pytest.mark.parametrize("where", ["outside", "inside", "preload"])
def test_srun_puts_its_ranks_in_one_run(cluster, where):
    command = {
        "outside": [VRAMTRACE, *SRUN],
        "inside": [*SRUN, VRAMTRACE],
        "preload": [*SRUN, f"--export=ALL,LD_PRELOAD={SHIM}"],
    }[where]
    errors = cluster.run(*command, RANK, 2).stderr
    assert ("vramtrace: 4 ranks on 2 hosts" in errors) == (where != "preload")
    assert_one_run_blames(cluster, HOSTS, 2)


def test_each_step_of_a_batch_job_has_its_own_run(cluster):
    script = f"srun {VRAMTRACE} {RANK} 0; srun --ntasks 2 {VRAMTRACE} {RANK} 0"
    cluster.run("sbatch", "--wait", *SRUN[1:], "--wrap", script)
    assert ranks_of_each_run(cluster) == [[0, 1, 2, 3], [0, 1]]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_cancelled_job_keeps_its_events(cluster, number):
    with cluster.start(*SRUN, VRAMTRACE, PROGRAMS / "lifecycle", "pause") as job:
        assert [job.stdout.readline() for _ in HOSTS] == ["waiting\n"] * len(HOSTS)
        eventually(lambda: len(cluster.files("*.txt")) == len(HOSTS))
        cluster.run("scancel", "--signal", int(number), "1")
        job.wait()
    summary = cluster.json("summary")
    assert not summary["complete"]
    assert all("killed" in note for note in summary["notes"])
    assert [p["memory"][0]["allocations"] for p in summary["processes"]] == [2] * len(HOSTS)
