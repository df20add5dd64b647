"""Workers that a daemon starts, and that get their rank afterwards."""

import os
import sys
import time

import pytest
from harness import MIB, PROGRAMS, SOURCES, VRAMTRACE


def work(box, rank, *arguments, status=0, **env):
    script = SOURCES / "jobs/late_rank.py"
    box.trace(sys.executable, script, rank, *arguments, how="preload", env=env, status=status)


def work_for_ray(box, rank, *arguments, cluster="d834", job="01000000", **env):
    env |= {"RAY_JOB_ID": job, "RAY_RAYLET_PID": str(os.getpid())}
    work(box, rank, "early", *arguments, f"--cluster-id={cluster}", status=1, **env)


def runs(box):
    return sorted((box.folder / "vramtrace-runs").iterdir())


def ranks(box, run):
    return [process["rank"] for process in box.json("summary", run)["processes"]]


def test_workers_of_a_named_job_share_a_run_and_the_next_job_has_its_own(box):
    for rank in 0, 1, 0, 1:
        work(box, rank, VRAMTRACE_JOB="late")
    assert [ranks(box, run) for run in runs(box)] == [[0, 0, 1, 1]] * 2


def test_ranks_of_one_script_stay_together_whichever_comes_first(box):
    for order in "0 1", "1 0 2":
        script = f"for rank in {order}; do RANK=$rank {PROGRAMS / 'rank'} 0; done"
        box.trace("sh", "-c", script, how="preload", env={"VRAMTRACE_JOB": "late"})
    assert [ranks(box, run) for run in runs(box)] == [[0, 1], [0, 1, 2]]


def test_a_rank_that_comes_after_the_first_event_is_the_whole_processes(box):
    work(box, 3, "early")
    assert ranks(box, runs(box)[0]) == [3, 3]
    worker, _ = box.json("summary", "--rank", 3)["processes"]
    assert worker["memory"][0]["peak_bytes"] == 4 * MIB


@pytest.mark.parametrize("env", [{}, {"VRAMTRACE_JOB": "mine"}, {"SLURM_PROCID": "5"}], ids=str)
def test_rays_workers_share_their_jobs_run_however_late_they_start(box, env):
    work_for_ray(box, 0, **env)
    started = runs(box)[0] / ".job/started"
    started.unlink()
    started.symlink_to(str((int(time.time()) - 3600) * 10**6))
    for rank in 1, 1:  # The second stands for a worker that was restarted.
        work_for_ray(box, rank, **env)
    [run] = runs(box)
    assert run.name.startswith("job-mine-" if "VRAMTRACE_JOB" in env else "job-ray01000000-")
    assert ranks(box, run) == [0, 0, 1, 1, 1, 1]


def test_rays_other_jobs_and_clusters_share_nothing(box):
    work_for_ray(box, 0)
    work_for_ray(box, 1, job="02000000")
    work_for_ray(box, 2, cluster="77aa")
    assert sorted(ranks(box, run) for run in runs(box)) == [[0, 0], [1, 1], [2, 2]]


def test_the_status_that_ray_ends_a_worker_with_is_no_failure(box):
    work_for_ray(box, 0)
    assert box.json("summary")["processes"][0]["exit_status"] is None
    box.view("summary", "--fail-over", "1GiB")


def test_a_worker_of_rays_has_not_recovered_just_because_it_allocated_again(box):
    work_for_ray(box, 0, "runs-out")
    assert "\nOUT OF MEMORY on cuda:0" in box.view("summary")
    box.run(VRAMTRACE, "summary", "--fail-over", "1GiB", status=1)
