import collections
import csv
import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests import commands, robot
from tests.small_agents import ACTIONS, SIDE, seeded, small
from tests.tiny import stop_at
from wmaudit.core.specs import Continuous, Specs
from wmaudit.runs.recordings import MEMBERS, WITHHELD, load_recordings
from wmaudit.training.train import train
from wmaudit.training.windowed import WindowedModel

AGENTS = ("dreamer", "storm", "iris")


def go(name, data, path, watch=lambda status: False):
    config = small(name, game="", data=str(data), steps=256)
    return train({path: config}, watch)[0]


@pytest.fixture(scope="module", params=AGENTS)
def whole(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return go(request.param, robot.record(folder / "arm"), folder / "run")


def with_noise_in(side, whole, data):
    """Other frames, rewards, lengths and a wider range of actions."""
    robot.record(data)
    for index, name in enumerate(load_recordings(whole).sides[side].lengths):
        other = robot.episode(100 + index, length=70)
        np.savez(data / name, **other | {"actions": 9 * other["actions"]})
    return data


def test_other_withheld_episodes_a_stop_and_a_move_change_no_bit(whole, tmp_path):
    """The checksums in a run's progress cover every array of its checkpoint."""
    name, data = whole.config.agent, with_noise_in(WITHHELD, whole, tmp_path / "arm")
    assert load_recordings(whole).count(WITHHELD)
    stopped = go(name, data, tmp_path / "run", stop_at(131))
    assert stopped.progress().checksums != whole.progress().checksums
    shutil.rmtree(data)
    (stopped.path / "replay" / "withheld.rows").unlink()
    resumed = go(name, data, stopped.path.rename(tmp_path / "moved"))
    assert resumed.progress() == whole.progress()
    lines = (resumed.path / "metrics.jsonl").read_text()
    assert lines == (whole.path / "metrics.jsonl").read_text()
    assert "loss/image" in lines
    assert "loss/actor" not in lines


@pytest.mark.parametrize("whole", ["dreamer"], indirect=True)
def test_other_members_change_the_weights(whole, tmp_path):
    run = go(
        "dreamer", with_noise_in(MEMBERS, whole, tmp_path / "arm"), tmp_path / "run"
    )
    assert run.progress().checksums["params"] != whole.progress().checksums["params"]


@pytest.mark.parametrize("name", AGENTS)
def test_a_one_hot_vector_acts_as_its_integer_and_other_vectors_do_not(name):
    agent, params = seeded(name)
    choices = WindowedModel(agent.model, params["world_model"], agent.specs.action)
    spec = Continuous.unit(ACTIONS)
    steered = dataclasses.replace(agent.model, specs=Specs.of_frames(SIDE, spec))
    model = WindowedModel(steered, params["world_model"], spec)
    rng, seed = np.random.default_rng(0), np.zeros(1, np.int32)
    frames = rng.integers(256, size=(1, 10, SIDE, SIDE, 3), dtype=np.uint8)
    integers = rng.integers(ACTIONS, size=(1, 9), dtype=np.int32)
    vectors = np.eye(ACTIONS, dtype=np.float32)[integers]

    def results(actions, model=model):
        state = model.encode(frames[:, :3], actions[:, :2], seed)
        imagined = model.imagine(state, actions[:, 2:], seed)
        return model.nll(frames, actions, seed), *jax.tree.leaves(imagined)

    for ours, theirs in zip(results(vectors), results(integers, choices), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert not np.array_equal(results(vectors - 0.5)[0], results(vectors)[0])


def test_a_user_trains_and_audits_with_two_commands(tmp_path):
    def command(name, *flags):
        return commands.run(f"experiments.{name}", *flags, cwd=tmp_path)

    robot.record(tmp_path / "arm", count=26)
    trained = command(
        "train", "--data=arm", "--preset=smoke", "--protocol.frame_size=32"
    )
    assert "Loss on withheld: " in trained.stdout, trained.stderr
    shutil.rmtree(tmp_path / "arm")
    (run,) = (tmp_path / "runs").iterdir()
    lines = (run / "metrics.jsonl").read_text().splitlines()
    early, late = (json.loads(lines[index])["loss/image"] for index in (0, -1))
    loss = json.loads((run / "loss.json").read_text())
    assert loss["members"]["loss/image"] == pytest.approx(late, rel=0.4)
    assert loss["members"]["loss/image"] != loss["withheld"]["loss/image"] < early

    audited = command("mia")
    assert audited.returncode == 0, audited.stderr
    audit = json.loads((run / "audit" / "audit.json").read_text())
    assert audit["protocol"] == "matched"
    # So small a model, trained so briefly, has nothing to give away.
    assert audit["verdict"] == "no_leak_found"
    with (run / "audit" / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    for attack, figures in audit["attacks"].items():
        means = collections.defaultdict(list)
        for row in rows:
            if row[f"{attack}_h45"]:
                means[row["source"], row["member"]].append(float(row[f"{attack}_h45"]))
        labels = [member == "1" for _, member in means]
        expected = roc_auc_score(labels, [-np.mean(each) for each in means.values()])
        assert figures["auc"] == pytest.approx(expected), attack
    stored = json.loads((run / "replay" / "episodes.json").read_text())
    assert {row["source"] for row in rows if row["member"] == "0"} == {
        f"non_members/{name}" for name in stored["withheld"]["lengths"]
    }
    assert "no game to play" in command("evaluate").stderr
