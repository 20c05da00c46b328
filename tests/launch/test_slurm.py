"""launch.slurm on a real Slurm, with stand-ins for the commands."""

import pytest

from tests.launch.cluster import INTERRUPTIONS, wait_for

ONE = ("--games=pong", "--audits=none")
JOB = "dreamer-pong-seed0"
IRIS = ("--games=pong", "--agents=iris", "--seeds=0,1")


def job_id(done, name):
    assert done.returncode == 0, done.stderr
    return dict(
        line.split(": Slurm job ")
        for line in done.stdout.splitlines()
        if ": Slurm job " in line
    )[name]


def test_a_failed_job_is_retried_while_the_rest_carry_on(slurm, sweep):
    failure = sweep.order("fail-iris-pong-seed0")
    hold = sweep.order("hold-iris-pong-seed1")
    first = sweep.run("slurm", *IRIS)
    failed, held = (job_id(first, f"iris-pong-seed{seed}") for seed in (0, 1))
    array = failed.partition("_")[0]
    assert (failed, held) == (f"{array}_0", f"{array}_1")
    wait_for(lambda: slurm.field(failed, "State") == "FAILED")
    sweep.wait_for("start train 1")

    states = sweep.states()
    assert states["iris-pong-seed0"] == "failed: exit status 1"
    assert states["iris-pong-seed1"] == f"running (Slurm job {held})"
    assert states["audit-iris-pong-seed0..1"].startswith("queued")
    log = sweep.run("status", "--job=iris-pong-seed0").stdout
    assert "iris-pong-seed0 went wrong." in log
    assert "submitit" in log
    assert "another sweep" in sweep.run("slurm", *ONE).stderr
    assert "Slurm has jobs" in sweep.run("local", *IRIS, "--gpus=0").stderr

    # The retry outlasts the other seed, for which alone the first audit job waited.
    failure.unlink()
    retry = sweep.order("hold-iris-pong-seed0")
    assert "3 of 4 jobs; 1 were already" in sweep.run("slurm", *IRIS).stdout
    assert "0 of 4 jobs; 4 were already" in sweep.run("slurm", *IRIS).stdout
    hold.unlink()
    wait_for(lambda: slurm.field(held, "State") == "COMPLETED")
    retry.unlink()
    slurm.drain()

    assert sweep.events("end") == [
        "end train 1",
        "end train 0",
        "end mia iris-pong-seed0",
        "end mia iris-pong-seed1",
        "end report",
    ]
    assert set(sweep.states().values()) == {"finished"}
    assert "Every job has finished" in sweep.run("slurm", *IRIS).stdout


def test_the_flags_reach_slurm_and_a_cancelled_job_stays_cancelled(slurm, sweep):
    sweep.order(f"hold-{JOB}")
    comment = 'it\'s "$HOME" # `too`'
    done = sweep.run(
        "slurm",
        *ONE,
        "--account=lab",
        "--partition=graceful",
        "--time=1-2:30",
        "--gpu_type=a100",
        "--devices=2",
        "--cpus=3",
        "--memory_gb=5",
        f"--sbatch=comment={comment}",
        env={
            "SBATCH_ACCOUNT": "other",
            "SBATCH_TIMELIMIT": "20",
            "SBATCH_JOB_NAME": "x",
        },
    )
    job = job_id(done, JOB)
    sweep.wait_for("start train 0")
    expected = {
        "Account": "lab",
        "Partition": "graceful",
        "TimeLimit": "1-02:30:00",
        "tres-per-node": "gres:gpu:a100:2",
        "cpus-per-task": "3",
        "MinMemory": "5G",
        "Comment": comment,
    }
    assert {name: slurm.field(job, name) for name in expected} == expected
    assert "--devices=2" in sweep.lines()[0]["flags"]

    slurm("scancel", job)
    slurm.drain()

    assert sweep.events() == ["start train 0", "saved train 0"]
    assert sweep.states() == {JOB: "stopped", "report": f"blocked by {JOB}"}


@pytest.mark.parametrize(("interrupt", "partition"), INTERRUPTIONS)
def test_an_interrupted_job_saves_and_is_requeued(slurm, sweep, interrupt, partition):
    hold = sweep.order(f"hold-{JOB}")
    job = job_id(sweep.run("slurm", *ONE, f"--partition={partition}"), JOB)
    sweep.wait_for("start train 0")

    interrupt(slurm, job)
    sweep.wait_for("saved train 0")
    hold.unlink()
    slurm.hurry(job)
    slurm.drain()

    assert sweep.events("start") == ["start train 0", "start train 0", "start report"]
    assert set(sweep.states().values()) == {"finished"}


def test_memory_may_be_asked_for_by_the_gpu(slurm, sweep):
    done = sweep.run("slurm", *ONE, "--sbatch=mem-per-gpu=1G")
    slurm.drain()

    assert done.returncode == 0, done.stderr
    assert sweep.states()[JOB] == "finished"


def test_a_refusal_is_passed_on(slurm, sweep):
    done = sweep.run("slurm", *ONE, "--partition=nowhere")

    assert done.returncode == 1
    assert "nowhere" in done.stderr
    assert "--partition" in done.stderr.splitlines()[-1]
    assert set(sweep.states().values()) == {"unstarted"}
