"""A sweep of the real commands on a real Slurm."""

import contextlib
import json
import os
import signal

import pytest

from tests import commands
from tests.launch.cluster import wait_for
from tests.launch.rehearsal import AWKWARD
from tests.tiny import assert_same_run
from wmaudit.runs.folder import open_run
from wmaudit.runs.progress import checkpoints

# The model of tests/experiments/test_mia.py, whose compiled programs this shares.
SETTINGS = (
    "--preset=smoke",
    "--protocol.frame_size=32",
    "--steps=600",
    "--evaluation_episodes=1",
)
NAME = "dreamer-pong-seed0-smoke-protocol.frame_size=32"


@pytest.mark.slow
def test_a_job_killed_midway_and_requeued_ends_as_an_uninterrupted_one(slurm, tmp_path):
    out, twin = tmp_path / "real" / AWKWARD, tmp_path / "twin"
    run = out / NAME

    def launch(command, *flags):
        # From a checkout that is not installed.
        env = {**slurm.env, "PYTHONPATH": ""}
        done = commands.run(command, f"--out={out}", *flags, cwd=commands.ROOT, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def saved():
        return max((int(path.name) for path in checkpoints(run)), default=0)

    flags = ("--game=pong", *SETTINGS, f"--run={twin}")
    assert commands.run("experiments.train", *flags, cwd=tmp_path).returncode == 0
    sweep = ("--games=pong", *SETTINGS, "--save_every_seconds=0.1")
    job = launch("launch.slurm", *sweep).splitlines()[0].split()[-1]
    wait_for((run / "config.json").exists)
    listing = slurm("scontrol", "listpids", f"{job}.0").splitlines()[1:]
    wait_for(lambda: saved() > 256, pause=0.01)  # The first update is at step 256.
    pids = [int(line.split()[0]) for line in listing]
    for number in (signal.SIGSTOP, signal.SIGKILL):  # So that none sees another die.
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    slurm.drain()

    assert open_run(run).progress().step < 600
    assert "1 killed, 1 blocked" in launch("launch.status")

    slurm("scontrol", "requeue", job)
    slurm.hurry(job)
    slurm.drain()

    assert "1 finished, 1 blocked" in launch("launch.status")
    assert_same_run(run, twin)
    evaluation = (run / "evaluation.json").read_text()
    assert evaluation == (twin / "evaluation.json").read_text()
    audit = json.loads((run / "audit" / "audit.json").read_text())
    assert audit["subject"].endswith("after 600 steps")

    assert "Submitted 1 of 2 jobs" in launch("launch.slurm", *sweep)
    slurm.drain()

    assert "2 finished" in launch("launch.status")
    assert NAME in (out / "report" / "tables" / "runs.csv").read_text()
