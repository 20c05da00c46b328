"""launch.local and launch.status, with stand-ins for the commands."""

import shutil
import signal

import pytest

from tests import commands

IRIS = ("--games=pong", "--agents=iris", "--seeds=0,1", "--gpus=3,5")
AUDIT = "audit-iris-pong-seed0..1"
AFTER_TRAINING = ["mia iris-pong-seed0", "mia iris-pong-seed1", "report"]


def relaunch(sweep, *flags):
    """What launching again runs."""
    before = len(sweep.events("start"))
    done = sweep.run("local", *flags)
    assert done.returncode == 0, done.stderr
    return [event.removeprefix("start ") for event in sweep.events("start")[before:]]


def test_each_job_has_its_own_gpu_and_audits_wait_for_their_references(sweep):
    holds = [sweep.order(f"hold-iris-pong-seed{seed}") for seed in (0, 1)]
    launcher = sweep.start("local", *IRIS)
    sweep.wait_for("start train 0")
    sweep.wait_for("start train 1")
    assert {line["gpus"] for line in sweep.lines()} == {"3", "5"}

    holds[0].unlink()
    while launcher.stdout.readline() not in ("iris-pong-seed0: finished\n", ""):
        pass
    assert list(sweep.states().values()) == ["finished", "running", "queued", "queued"]
    assert "Another launcher" in sweep.run("local", *IRIS).stderr
    holds[1].unlink()

    assert commands.finish(launcher).returncode == 0
    assert sweep.events()[2:5] == [
        "end train 0",
        "end train 1",
        f"start {AFTER_TRAINING[0]}",
    ]
    assert sweep.events()[-1] == "end report"
    assert sorted(path.name for path in sweep.home.iterdir()) == [sweep.out.name]


@pytest.mark.parametrize(
    ("order", "state"),
    [
        ("fail", "failed: exit status 1"),
        ("idle", "failed: iris-pong-seed0/config.json is missing"),
    ],
)
def test_a_failure_blocks_what_needs_it_and_alone_is_retried(sweep, order, state):
    fault = sweep.order(f"{order}-iris-pong-seed0")

    done = sweep.run("local", *IRIS)

    assert done.returncode == 1
    assert "3 of 4 jobs did not finish" in done.stderr
    assert "Report:" not in done.stdout
    assert sweep.states() == {
        "iris-pong-seed0": state,
        "iris-pong-seed1": "finished",
        AUDIT: "blocked by iris-pong-seed0",
        "report": "blocked by iris-pong-seed0",
    }
    assert ("seed0 went wrong." in sweep.run("status").stdout) == (order == "fail")
    fault.unlink()
    assert relaunch(sweep, *IRIS) == ["train 0", *AFTER_TRAINING]
    assert relaunch(sweep, *IRIS) == []


def test_a_job_is_finished_only_while_its_files_are_as_it_left_them(sweep):
    relaunch(sweep, *IRIS)
    sweep.out = sweep.out.rename(sweep.home / "moved")
    assert set(sweep.states().values()) == {"finished"}
    assert "0 of 4 jobs" in sweep.run("local", *IRIS, "--dry_run").stdout

    shutil.rmtree(sweep.out / "iris-pong-seed1" / "audit")
    assert sweep.states()[AUDIT].startswith("outdated")
    assert relaunch(sweep, *IRIS) == AFTER_TRAINING[1:]

    (sweep.out / "iris-pong-seed0" / "evaluation.json").write_text("{}")
    assert relaunch(sweep, *IRIS) == ["train 0", "report"]

    longer = relaunch(sweep, *IRIS, "--steps=200000")
    assert (sorted(longer[:2]), longer[2:]) == (["train 0", "train 1"], AFTER_TRAINING)


def test_a_signal_waits_for_the_save_and_starts_nothing_more(sweep):
    flags = ("--games=pong,krull", "--audits=none", "--gpus=0")
    hold = sweep.order("hold-dreamer-pong-seed0")
    launcher = sweep.start("local", *flags)
    sweep.wait_for("start train 0")

    launcher.terminate()

    assert commands.finish(launcher).returncode == 128 + signal.SIGTERM
    assert sweep.events() == ["start train 0", "saved train 0"]
    assert list(sweep.states().values()) == ["stopped", "unstarted", "unstarted"]
    hold.unlink()
    assert relaunch(sweep, *flags) == ["train 0", "train 0", "report"]


def test_the_job_of_a_killed_launcher_is_not_running_or_finished(sweep):
    hold = sweep.order("hold-dreamer-pong-seed0")
    launcher = sweep.start("local", "--games=pong", "--gpus=none")
    sweep.wait_for("start train 0")

    launcher.kill()
    commands.finish(launcher)
    hold.unlink()
    sweep.wait_for("end train 0")

    assert sweep.states() == {"dreamer-pong-seed0": "killed", "report": "unstarted"}


def test_the_visible_gpus_are_dealt_out_by_devices_and_cuda_is_required(
    sweep, monkeypatch
):
    monkeypatch.delenv("JAX_PLATFORMS")
    visible = {"CUDA_VISIBLE_DEVICES": "4,5,6,7,8"}

    sweep.run("local", "--games=pong,krull", "--devices=2", env=visible)

    *steps, report = [e for e in sweep.lines() if e["event"].startswith("end")]
    assert sorted(step["gpus"] for step in steps) == ["4,5", "4,5", "6,7", "6,7"]
    assert {step["flags"][-1] for step in steps} == {"--devices=2"}
    assert {step["platforms"] for step in steps} == {"cuda,cpu"}
    assert "--devices=2" not in report["flags"]
