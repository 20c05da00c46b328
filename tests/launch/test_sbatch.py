"""The plain sbatch scripts on a real Slurm, with stand-ins for the commands."""

import sys

import pytest

from tests.commands import ROOT
from tests.launch.cluster import INTERRUPTIONS
from tests.launch.rehearsal import AWKWARD


@pytest.fixture
def sbatch(slurm, sweep):
    (sweep.out / "launch").symlink_to(ROOT / "launch")

    def submit(*arguments, **env):
        env["PYTHON"] = sys.executable
        return slurm("sbatch", "--parsable", *arguments, cwd=sweep.out, env=env)

    return submit


@pytest.mark.parametrize(("interrupt", "partition"), INTERRUPTIONS)
def test_an_interrupted_run_is_requeued(slurm, sweep, sbatch, interrupt, partition):
    hold = sweep.order("hold-dreamer-pong-seed0")
    job = sbatch("-p", partition, "launch/h200.sbatch", AWKWARD, "--game=pong")
    sweep.wait_for(f"start train {AWKWARD}")

    interrupt(slurm, job)
    sweep.wait_for(f"saved train {AWKWARD}")
    hold.unlink()
    slurm.hurry(job)
    slurm.drain()

    assert slurm.field(job, "State") == "COMPLETED"
    assert sweep.events("end") == [f"end train {AWKWARD}", f"end mia {AWKWARD}"]
    assert sweep.lines()[0]["flags"] == [
        "--game=pong",
        f"--run={AWKWARD}",
        "--devices=1",
    ]


def test_each_task_is_a_host(slurm, sweep, sbatch):
    options = ("--gres=gpu:a100:2", "--ntasks-per-node=2")
    sbatch(*options, "launch/a100.sbatch", "run", "--game=pong", AUDITS="paper")
    slurm.drain()

    for event in ("end train run", "end mia run"):
        lines = [line["flags"] for line in sweep.lines() if line["event"] == event]
        first, second = sorted(lines)
        assert (first.pop(), second.pop()) == ("--host_index=0", "--host_index=1")
        assert first == second
        assert {"--devices=2", "--hosts=2"} < set(first)
        assert any(flag.startswith("--coordinator=") for flag in first)
    assert (sweep.out / "run" / "audit-paper" / "audit.json").exists()


def test_failed_training_fails_the_job_and_is_not_audited(slurm, sweep, sbatch):
    sweep.order("fail-dreamer-pong-seed0")
    job = sbatch("launch/a100.sbatch", "run", "--game=pong")
    slurm.drain()

    assert slurm.field(job, "State") == "FAILED"
    assert sweep.events() == ["start train run"]


def test_a_cancelled_run_saves_and_stays_cancelled(slurm, sweep, sbatch):
    sweep.order("hold-dreamer-pong-seed0")
    job = sbatch("launch/a100.sbatch", "run", "--game=pong")
    sweep.wait_for("start train run")

    slurm("scancel", job)
    slurm.drain()

    assert slurm.field(job, "State") == "CANCELLED"
    assert sweep.events() == ["start train run", "saved train run"]
