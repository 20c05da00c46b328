"""An agent, an attack and a model can be added without touching the package."""

import csv
import json

import numpy as np
import pytest

from tests import toy_agent
from tests.audit import toys
from tests.tiny import assert_same_run, stop_at
from wmaudit import api
from wmaudit.api import (
    Ability,
    UserError,
    audit_model,
    load_play,
    make_attack,
    open_run,
    register_agent,
)
from wmaudit.runs.presets import make_config
from wmaudit.runs.registry import recipes
from wmaudit.training.evaluate import evaluate
from wmaudit.training.train import train


@pytest.fixture
def greedy():
    register_agent(toy_agent.RECIPE)
    yield make_config({"agent": "greedy", "game": "pong", "steps": 400, "seed": 1})
    recipes().pop("greedy", None)


def test_an_agent_of_ones_own_learns_a_game_of_vectors_and_resumes(greedy, tmp_path):
    train({tmp_path / "stopped": greedy}, stop_at(300), toy_agent.Quiz)
    for name in ("stopped", "whole"):
        (run,) = train({tmp_path / name: greedy}, games=toy_agent.Quiz)

    assert evaluate(run, 3, games=toy_agent.Quiz) == [toy_agent.ROUNDS] * 3
    assert_same_run(tmp_path / "stopped", run.path)
    assert open_run(str(run.path)).specs == toy_agent.Quiz.specs
    assert load_play(run)[0].observation["numbers"].shape == (400, 3)
    del recipes()["greedy"]
    with pytest.raises(UserError, match="the agent 'greedy', which is not known"):
        open_run(run.path)


def test_an_agent_of_frames_names_what_a_game_lacks(tmp_path):
    config = make_config({"game": "pong", "preset": "smoke"})

    with pytest.raises(UserError, match=r"needs an image named 'frame'.* numbers"):
        train({tmp_path / "run": config}, games=toy_agent.Quiz)
    assert not list(tmp_path.iterdir())


class Lookup:
    """It keeps its members' frames, and neither decodes nor has a likelihood."""

    num_actions = toys.ACTIONS

    def __init__(self, folder):
        frames = (np.load(path)["frames"] for path in folder.iterdir())
        self.known = {frame.tobytes() for each in frames for frame in each}

    def surprise(self, frames):
        return np.float32(
            [[f.tobytes() not in self.known for f in each] for each in frames]
        )


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    return [toys.save_episodes(folder / str(seed), 12, seed) for seed in (0, 1)]


def test_attacks_of_ones_own_find_a_leak_and_get_their_columns(sides, tmp_path):
    attacks = [
        make_attack("steps", lambda model, frames, *_: model.surprise(frames[:, 1:])),
        make_attack("whole", lambda model, frames, *_: model.surprise(frames).mean(1)),
        make_attack("drawn", lambda *_: None, [Ability.DECODE]),
        "loss",
    ]

    result = audit_model(Lookup(sides[0]), *sides, tmp_path, attacks=attacks)

    assert result.verdict == "leak" and result.prediction is None
    assert [score.figures.auc for score in result.attacks.values()] == [1, 1]
    stored = json.loads((tmp_path / "audit.json").read_text())
    assert stored["attacks_run"] == ["steps", "whole"]
    assert stored["skipped"]["drawn"] == "The model has no `decode` method."
    with (tmp_path / "scores.csv").open() as file:
        columns = set(next(csv.reader(file)))
    assert {"steps_h15", "steps_h45_blind", "whole_h45"} <= columns


def test_an_attack_that_gives_a_constant_clears_no_model(sides):
    attack = make_attack("flat", lambda model, frames, *_: np.ones(len(frames)))

    assert (
        audit_model(Lookup(sides[0]), *sides, attacks=[attack]).verdict
        == "inconclusive"
    )


@pytest.mark.parametrize(
    ("name", "score", "message"),
    [
        ("../up", None, "will not do"),
        ("loss", None, "Two attacks are named loss"),
        ("short", lambda *_: np.zeros(1), "The attack short returned shape"),
        (
            "broken",
            lambda *_: 1 / 0,
            "broken raised ZeroDivisionError at .*test_extending",
        ),
    ],
)
def test_a_faulty_attack_is_named(sides, name, score, message):
    with pytest.raises(UserError, match=message):
        audit_model(Lookup(sides[0]), *sides, attacks=[make_attack(name, score)])


def test_it_trains_and_plays_through_the_api_on_frames(greedy, tmp_path):
    settings = {
        "env": "tests.corridor:rgb-v0",
        "protocol": {"frame_size": 8},
        "size": None,
    }

    run = api.train(tmp_path, agent="greedy", steps=np.int64(200), **settings)
    run = api.train(run, agent="greedy", steps=300, **settings)

    player = api.make_player(run)
    assert run.step == 300 and api.Policy(run).act(player.observation) in range(3)
    with pytest.raises(UserError, match="Use 0 to 2"):
        player.step(-1)
