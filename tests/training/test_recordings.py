import collections
import csv
import dataclasses
import json
import re
import shutil

import jax
import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from tests import commands, robot
from tests.small_agents import ACTIONS, SIDE, seeded, small
from tests.tiny import stop_at
from wmaudit.agents.dreamer import probe
from wmaudit.core.specs import NO_ACTIONS, Continuous, Specs
from wmaudit.data.recordings import Dataset
from wmaudit.data.steps import blank
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import MEMBERS, WITHHELD, load_recordings
from wmaudit.training.build import build_agent
from wmaudit.training.final_loss import save_final_loss
from wmaudit.training.programs import state_shapes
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


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_with_no_actions_learns_and_predicts(name):
    agent = build_agent(
        small(name, game="", data="clips"), Specs.of_frames(SIDE, NO_ACTIONS)
    )
    rows = blank(40, agent.specs)._replace(first=np.arange(40) == 0)
    table, rng = Dataset(rows, NO_ACTIONS), np.random.default_rng(0)
    learner = state_shapes(agent).learner

    for phase in agent.phases:
        after, _ = jax.eval_shape(
            phase.update, learner, phase.sample(table, rng), *phase.constants()
        )
        assert jax.tree.structure(after) == jax.tree.structure(learner)
    assert all(leaf.size for leaf in jax.tree.leaves(learner))  # Or it cannot be saved.
    params = jax.jit(agent.model.init)(jax.random.key(0))
    model = WindowedModel(agent.model, params, NO_ACTIONS)
    losses = model.nll(
        rows.frame[None, :3], rows.action[None, :2], np.zeros(1, np.int32)
    )
    assert losses.shape == (1, 2) and np.isfinite(losses).all()


def test_the_probe_loss_is_the_error_of_each_coarse_frames_change():
    rng = np.random.default_rng(0)
    logits, weights = rng.normal(size=(5, 2, 3, 4)), rng.normal(size=(12, 768))
    coarse = rng.integers(256, size=(5, 2, 16, 16, 3), dtype=np.uint8)

    found = probe.loss(weights, logits, coarse.repeat(2, 2).repeat(2, 3))

    guessed = special.softmax(logits, -1).reshape(5, 2, 12) @ weights
    truth = coarse.reshape(5, 2, -1) / 255
    changes = (guessed - guessed.mean(0)) - (truth - truth.mean(0))
    np.testing.assert_allclose(found, 4 * np.square(changes).sum(-1), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_demo_preset_learns_more_than_a_plain_background(tmp_path, seed):
    for index in range(20):
        saved = robot.episode(index, side=64)
        saved["frames"] = 255 - 100 * np.uint8(saved["frames"] == 255)
        np.savez(tmp_path / f"{index}.npz", **saved)
    settings = {"data": str(tmp_path), "preset": "demo", "steps": 2400, "seed": seed}

    (run,) = train({tmp_path / "run": make_config(settings)})

    frames = load_recordings(run).rows(MEMBERS).frame / 255
    background = frames.var(0).sum()
    assert save_final_loss(run)["members"]["loss/image"] < 0.8 * background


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
    assert command("report").returncode == 0
    for page in (run / "audit" / "report.html", tmp_path / "runs/report/report.html"):
        text = re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page.read_text())
        assert not re.findall(r"(?i)\b(?:play\w*|coins?|atari\w*|games?)\b", text)
    assert ":arm" not in audit["subject"] and audit["cameras"] == ["frames"]
    assert "no game to play" in command("evaluate").stderr
