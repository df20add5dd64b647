"""Many processes and many hosts, under the launchers that people use."""

import os
import re
import shlex
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import MIB, PROGRAMS, SHIM, SOURCES, VRAMTRACE, line_of, torch_python
from namespaces import two_hosts

RANK = PROGRAMS / "rank"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "tcp,self"]
MPIRUN += ["--mca", "pml", "ob1", "-x", "LD_LIBRARY_PATH"]


def runs(box):
    return sorted((box.folder / "vramtrace-runs").iterdir())


def assert_one_run_blames(box, hosts, heavy, source=SOURCES / "jobs/rank.cc", extra=3 * MIB):
    """`hosts` has the host of each rank."""
    [run] = runs(box)
    summary = box.json("summary")
    assert summary["complete"]
    ranks = [process for process in summary["processes"] if process["rank"] is not None]
    on_gpu = [process for process in ranks if process["memory"][0]["device"] == "cuda:0"]
    assert [(process["rank"], process["host"]) for process in on_gpu] == list(enumerate(hosts))
    for process in on_gpu:
        stem = f"rank{process['rank']}-{process['host'].split('.')[0]}-pid{process['pid']}"
        assert (run / f"{stem}.vrt").exists()
        [log] = run.glob(f"*-{stem}-cuda0-gpu_mem_track.txt")
        assert log.read_text() == box.view("log", "--rank", process["rank"], "--device", "cuda:0")
    assert not list(run.glob("rings-*"))

    guilty = line_of(source, "The guilty line.")
    imbalance = summary["imbalance"]
    [line] = imbalance["lines"]
    assert imbalance["heaviest"]["rank"] == heavy
    assert (line["file"], line["line"]) == (str(source), guilty)
    assert (line["heaviest_bytes"], line["median_bytes"]) == (extra, 0)
    text = box.view("summary")
    assert text.startswith(f"vramtrace: {len(hosts)} ranks on {len(set(hosts))} host")
    assert re.search(rf"\+{extra / MIB} MiB .*{source.name}:{guilty} ", text)


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def here(count):
    return [os.uname().nodename] * count


def torchrun(*options, inside=()):
    *simulated, python = torch_python("NEWEST_TORCH")
    script = ["--no-python", *inside, python, SOURCES / "jobs/ddp.py", 1]
    return simulated, [python, "-m", "torch.distributed.run", *options, *script]


def assert_ddp_is_blamed(box, hosts):
    assert_one_run_blames(box, hosts, 1, SOURCES / "jobs/ddp.py", 4 * MIB)


@pytest.mark.pytorch
@pytest.mark.parametrize("where", ["outside", "inside"])
def test_torchrun_puts_its_ranks_in_one_run(box, where):
    inside = [VRAMTRACE] if where == "inside" else []
    simulated, command = torchrun("--standalone", "--nproc-per-node", 3, inside=inside)
    errors = box.run(*simulated, *([] if inside else [VRAMTRACE]), *command).stderr
    assert errors.count("vramtrace: 3 ranks on 1 host") == 1
    assert_ddp_is_blamed(box, here(3))


@pytest.mark.pytorch
@pytest.mark.parametrize("where", ["outside", "inside"])
def test_torchrun_on_two_hosts_puts_its_ranks_in_one_run(box, where):
    inside = [VRAMTRACE] if where == "inside" else []

    def node(host, number):
        options = ["--nnodes", 2, "--node-rank", number, "--master-addr", "alpha"]
        simulated, command = torchrun(*options, inside=inside)
        return lambda: host.run(*simulated, *([] if inside else [VRAMTRACE]), *command).stderr

    with two_hosts(box) as (alpha, beta):
        errors = "".join(together(node(alpha, 0), node(beta, 1)))
    assert errors.count("vramtrace: 2 ranks on 2 hosts") == 1
    assert_ddp_is_blamed(box, ["alpha", "beta"])


def mpirun(where, *options):
    program = [PROGRAMS / "mpi_rank", 2]
    return {
        "outside": [VRAMTRACE, *MPIRUN, *options, *program],
        "inside": [*MPIRUN, *options, VRAMTRACE, *program],
        "preload": [*MPIRUN, *options, "-x", f"LD_PRELOAD={SHIM}", *program],
    }[where]


@pytest.mark.parametrize("where", ["outside", "inside", "preload"])
def test_mpirun_puts_its_ranks_in_one_run(box, where):
    errors = box.run(*mpirun(where, "-n", 4)).stderr
    assert errors.count("vramtrace: 4 ranks on 1 host") == (where != "preload")
    assert_one_run_blames(box, here(4), 2)
    box.run(*mpirun(where, "-n", 2))
    assert len(runs(box)) == 2
    assert [process["rank"] for process in box.json("summary")["processes"]] == [0, 1]


@pytest.mark.parametrize("where", ["outside", "inside", "preload"])
def test_mpirun_on_two_hosts_puts_its_ranks_in_one_run(box, where):
    with two_hosts(box) as (alpha, beta):
        # Like ssh, it passes on nothing of the environment.
        login = box.folder / "login"
        enter = shlex.join(word for word in beta.enter if word[:3] not in ("--u", "--p"))
        login.write_text(f'#!/bin/sh\nshift; exec env -i PATH="$PATH" {enter} --uts sh -c "$*"\n')
        login.chmod(0o755)
        options = ["--mca", "plm_rsh_agent", login, "--host", "alpha:2,beta:2"]
        if where != "outside":
            options += ["-x", "VRAMTRACE_RING_DIR"]
        alpha.run(*mpirun(where, *options))
        assert alpha.shell("ls local") == beta.shell("ls local") == ""
    assert_one_run_blames(box, ["alpha", "alpha", "beta", "beta"], 2)


def test_a_list_of_variables_that_mpirun_has_already_is_left_alone(box):
    own_list = ["--mca", "mca_base_env_list", "LD_LIBRARY_PATH"]
    box.trace(*MPIRUN[:-2], *own_list, "-n", 3, PROGRAMS / "mpi_rank", 2)
    assert_one_run_blames(box, here(3), 2)


def slurm_task(task, tasks=2, step=0):
    variables = {"JOB_ID": 4711, "STEP_ID": step, "STEP_NUM_TASKS": tasks, "PROCID": task}
    return {f"SLURM_{name}": str(value) for name, value in variables.items()}


def ranks_of_each_run(box):
    views = [box.json("summary", run) for run in runs(box)]
    return [[process["rank"] for process in view["processes"]] for view in views]


def test_each_command_in_a_step_gets_a_run_with_all_its_ranks(box, how):
    for task in (0, 0, 1, 0, 1, 1):
        box.trace("sh", "-c", f"cd /; {RANK} 0; {RANK} 0", how=how, env=slurm_task(task))
    assert ranks_of_each_run(box) == [[0, 0, 1, 1]] * 3
    assert all(run.name.startswith("job-slurm4711.0-") for run in runs(box))
    assert box.view("summary").endswith("-3\n")
    box.trace(RANK, 0, how=how)
    assert [process["rank"] for process in box.json("summary")["processes"]] == [None]


def test_other_steps_and_lone_tasks_share_nothing(box, how):
    for env in (slurm_task(0), slurm_task(1, step=1), slurm_task(0, 1), slurm_task(0, 1)):
        box.trace(RANK, 0, how=how, env=env)
    assert [len(ranks) for ranks in ranks_of_each_run(box)] == [1] * 4


def test_an_id_that_comes_round_again_much_later_is_another_job(box):
    box.trace(RANK, 0, env=slurm_task(0))
    started = runs(box)[0] / ".job/started"
    started.unlink()
    started.symlink_to(str((int(time.time()) - 3600) * 10**6))
    box.trace(RANK, 0, env=slurm_task(1))
    assert ranks_of_each_run(box) == [[0], [1]]


def test_a_job_can_be_named_by_hand(box):
    for rank in range(3):
        box.trace("--job", "my job/1", RANK, 1, env={"RANK": str(rank)})
    assert runs(box)[0].name.startswith("job-my_job_1-")
    assert_one_run_blames(box, here(3), 1)


def test_the_first_rank_to_fail_prints_the_summary_without_waiting_for_the_rest(box):
    with box.start(VRAMTRACE, PROGRAMS / "lifecycle", "pause", env=slurm_task(0, 4)) as slow:
        slow.stdout.readline()
        assert box.trace(RANK, 0, env=slurm_task(1, 4)).stderr == ""
        for task, prints in ((2, True), (3, False)):
            failed = box.trace(PROGRAMS / "lifecycle", "return", env=slurm_task(task, 4), status=3)
            assert ("vramtrace: 3 ranks" in failed.stderr) == prints
        assert "vramtrace: 4 ranks" in slow.communicate("\n")[1]


def test_events_that_wait_on_another_host_are_told_of_and_can_be_fetched(box):
    with two_hosts(box) as (alpha, beta):
        no_collector = {"LD_PRELOAD": shutil.copy(SHIM, box.folder)}
        beta.run("sh", "-c", f"PATH= {RANK} 0", env=no_collector)
        assert "its last events wait on its own host" in alpha.view("summary")
        assert "is not on this host" in alpha.run(VRAMTRACE, "collect").stderr
        beta.view("collect")
        assert alpha.json("summary")["complete"]
        assert alpha.memory("cuda:0")["live_bytes"] == 11 * MIB


@pytest.mark.long
def test_the_summary_of_256_ranks_fits_one_screen(box):
    script = f"for rank in $(seq 0 255); do RANK=$rank {RANK} 77 & done; wait"
    errors = box.run("prlimit", "--nofile=256:", VRAMTRACE, "sh", "-c", script).stderr
    assert len(errors.splitlines()) <= 30
    assert re.search(r"\n +8.0 MiB .* ranks 0-76, 78-255 ", errors)
    assert len(box.files("*-cuda0-gpu_mem_track.txt")) == 256
    assert box.json("summary")["imbalance"]["heaviest"]["rank"] == 77


def test_many_ranks_that_were_killed_get_one_note(box):
    script = f"for rank in 0 1 2 3 7; do RANK=$rank {PROGRAMS / 'lifecycle'} kill; done; true"
    box.trace("sh", "-c", script)
    [note] = box.json("summary")["notes"]
    assert note.startswith("ranks 0-3, 7 were killed")


def test_a_forked_child_does_not_own_its_parents_blocks(box, how):
    box.trace(PROGRAMS / "lifecycle", "fork", how=how, status=3)
    summary = box.json("summary")
    parent, child = summary["processes"]
    assert (parent["forked_from"], child["forked_from"]) == (None, parent["pid"])
    assert (child["memory"][0]["peak_bytes"], child["unknown_frees"]) == (200, 1)
    assert summary["notes"] == []


@pytest.mark.pytorch
def test_hundreds_of_workers_bury_nothing_and_leave_no_rings(box, how):
    box.trace(*torch_python("NEWEST_TORCH"), SOURCES / "jobs/data_loader.py", 50, 4, how=how)
    assert not box.files("rings-*")
    summary = box.json("summary")
    assert (summary["complete"], len(summary["processes"]), summary["notes"]) == (True, 201, [])
    assert {log.name.split("-")[-3] for log in box.files("*.txt")} == {
        f"pid{summary['processes'][0]['pid']}"
    }
    for view in ("summary", "lines"):
        text = box.view(view)
        assert "200 more processes used only the CPU" in text
        assert len(text.splitlines()) <= 30


def test_logs_can_be_left_out(box):
    box.trace("--no-log", RANK, 0)
    assert [path.suffix for path in box.files("*")] == [".vrt"]
    assert box.log()
