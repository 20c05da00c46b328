import json

import pytest

from tests import commands

COMMON = {
    "game": "pong",
    "preset": "smoke",
    "steps": 144,
    "holdout": 0.0,
    "log_every": 8,
}
AGENTS = {
    "dreamer": {"protocol.frame_size": 8, "model.prefill": 100},
    "storm": {"protocol.frame_size": 8, "model.prefill": 100, "model.batch_size": 4},
    "iris": {
        "protocol.frame_size": 16,
        "model.epoch_steps": 8,
        **{
            f"{part}.{name}": value
            for part in ("model.tokenizer", "model.transformer", "actor_critic")
            for name, value in {
                "batch_size": 4,
                "updates": 1,
                "wait_epochs": 14,
            }.items()
        },
    },
}
FOUR = {"JAX_NUM_CPU_DEVICES": "4"}


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.slow
def test_a_checkpoint_goes_on_with_four_devices_as_with_one(agent, tmp_path):
    settings = json.dumps(COMMON | AGENTS[agent] | {"agent": agent})
    done = commands.run(
        "tests.training.devices_worker", tmp_path, settings, cwd=tmp_path, env=FOUR
    )
    assert float(done.stdout) < 0.01  # Of the distance that the weights moved.
    one, four = (
        [json.loads(line) for line in (tmp_path / name / "metrics.jsonl").open()]
        for name in "14"
    )
    assert one[-1]["step"] == 144
    for line, same in zip(one, four, strict=True):
        assert line == pytest.approx(same, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("count", "message"),
    [(3, "A batch of 4 does not divide among 3 devices"), (8, "JAX finds 4")],
)
def test_a_device_count_that_cannot_work_is_refused(tmp_path, count, message):
    flags = ("--game=pong", "--preset=smoke", f"--devices={count}")
    done = commands.run("experiments.train", *flags, cwd=tmp_path, env=FOUR)
    assert done.returncode == 1
    assert message in done.stderr
    assert not (tmp_path / "runs").exists()
