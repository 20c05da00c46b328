import json
import signal
import time

import pytest

from tests import commands
from tests.tiny import assert_same_run
from wmaudit.runs.folder import open_run
from wmaudit.runs.progress import checkpoints

FLAGS = (
    "--game=ALE/Breakout-v5",
    "--preset=smoke",
    "--protocol.frame_size=8",
    "--steps=600",
    "--evaluation_episodes=1",
)
NAME = "runs/dreamer-breakout-seed0-smoke-protocol.frame_size=8"


def wait_for(condition, process):
    deadline = time.monotonic() + 400
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    done = commands.run("experiments.train", *FLAGS, cwd=home)
    assert done.returncode == 0, done.stderr
    assert "return" in done.stderr
    assert "rejected" in done.stderr
    return home


def test_evaluate_takes_the_newest_run(home):
    done = commands.run("experiments.evaluate", "--episodes=3", cwd=home)
    assert NAME in done.stdout
    result = json.loads((home / NAME / "evaluation.json").read_text())
    assert len(result["returns"]) == 3
    assert result["mean"] == pytest.approx(sum(result["returns"]) / 3)
    assert result["human_normalised"] == pytest.approx((result["mean"] - 1.7) / 28.8)


def test_killed_and_interrupted_it_ends_as_it_would_have(home, tmp_path):
    run = tmp_path / NAME
    eager = (*FLAGS, "--save_every_seconds=0.02")

    def saved():
        return int(checkpoints(run)[-1].name) if checkpoints(run) else 0

    process = commands.start("experiments.train", *eager, cwd=tmp_path)
    in_a_save = (run / "checkpoints" / ".partial").exists
    wait_for(lambda: saved() > 256 and in_a_save(), process)
    process.kill()
    assert commands.finish(process).returncode == -signal.SIGKILL

    for number in (signal.SIGTERM, signal.SIGINT):
        before = saved()
        process = commands.start("experiments.train", *eager, cwd=tmp_path)
        wait_for(lambda before=before: saved() > before, process)
        process.send_signal(number)
        done = commands.finish(process)
        assert done.returncode == 128 + number
        assert f"Saved at step {saved()}." in done.stdout
        assert open_run(run).progress().step < 600

    assert commands.run("experiments.train", *FLAGS, cwd=tmp_path).returncode == 0
    assert_same_run(run, home / NAME)


def test_two_hosts_stop_together_and_train_as_one_does(home, tmp_path):
    run = tmp_path / NAME
    first, second = commands.start_hosts(
        "experiments.train", *FLAGS, "--save_every_seconds=0", cwd=tmp_path
    )
    wait_for(lambda: checkpoints(run), first)
    second.terminate()
    assert [commands.finish(host).returncode for host in (first, second)] == [143, 143]
    assert open_run(run).progress().step < 600

    hosts = commands.start_hosts("experiments.train", *FLAGS, cwd=tmp_path)
    assert [commands.finish(host).returncode for host in hosts] == [0, 0]
    assert (run / "evaluation.json").exists()
    together, alone = (
        [json.loads(line) for line in (path / "metrics.jsonl").open()]
        for path in (run, home / NAME)
    )
    # Rounding grows until it flips a sample, so only the first updates are close.
    early = [line for line in alone if line["step"] <= 288]
    assert "loss/image" in early[-1]
    for line, same in zip(early, together, strict=False):
        assert line == pytest.approx(same, rel=1e-3, abs=1e-5)
    assert together[-1]["step"] >= 576


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train", "--game=krull"),
        ("train --game=krul", "Did you mean krull?"),
        ("train --game=krull --hodlout=0", "Did you mean: holdout"),
        ("train --game=krull --steps=many", "--steps=many"),
        ("train --game=krull --holdout=2", "holdout must be"),
        ("train --game=krull --seeds=0,x", "--seeds takes"),
        ("train --game=krull --hosts=2", "--coordinator, --hosts and --host_index"),
        ("train krull", "--name=value"),
        ("convert --logdir=nowhere", "nowhere is not a folder"),
        ("evaluate", "no trained run"),
        ("evaluate --run=nowhere", "nowhere is not a run folder"),
    ],
)
def test_a_mistake_gets_a_short_message_before_jax_loads(tmp_path, command, message):
    name, *flags = command.split()
    (tmp_path / "jax.py").write_text("raise SystemError")
    done = commands.run(f"experiments.{name}", *flags, cwd=tmp_path)
    assert done.returncode != 0
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert not (tmp_path / "runs").exists()
