import sys

import gymnasium
import numpy as np
import pytest
from PIL import Image

from tests.corridor import LAYOUTS, LENGTH, LIMIT
from tests.tiny import assert_same_run, stop_at, tiny
from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream, generator
from wmaudit.core.specs import Discrete, Specs
from wmaudit.data.steps import stack
from wmaudit.envs.environment import Environment, import_module_of
from wmaudit.envs.player import Player, open_game
from wmaudit.envs.protocol import ProtocolConfig
from wmaudit.report.runs.records import read_records
from wmaudit.runs.claims import claim_run
from wmaudit.runs.presets import make_config, run_name
from wmaudit.training.evaluate import evaluate
from wmaudit.training.train import train

LEFT, STAY, RIGHT = range(3)


def player(name, **settings):
    config = make_config({"env": name, "protocol.frame_size": LENGTH, **settings})
    import_module_of(name)
    game = open_game(config.source, config.protocol)
    return Player(game, config.protocol, 0, Stream.TRAINING_GAME)


def play(player, actions):
    return stack([player.step(action)[0] for action in actions])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_pixels_shows_the_walk(layout):
    rows = play(player(f"tests.corridor:{layout}-v0"), [LEFT] * 2 + [RIGHT] * 9)
    expected = 255 * np.eye(LENGTH)[:, None, :, None] * np.ones((LENGTH, 1, 3))
    np.testing.assert_array_equal(rows.frame[2:10], expected)
    assert np.flatnonzero(rows.terminal).tolist() == [8]
    assert np.flatnonzero(rows.reward).tolist() == [8]
    assert np.flatnonzero(rows.first).tolist() == [0, 10]


@pytest.mark.parametrize(
    ("agent", "rows"), [("dreamer", LIMIT + 1), ("storm", LIMIT), ("iris", LIMIT)]
)
def test_truncation_opens_an_episode_but_is_not_terminal(agent, rows):
    walker = player("tests.corridor:rgb-v0", agent=agent, **{"protocol.frame_size": 16})
    played = play(walker, [STAY] * 100)
    assert np.flatnonzero(played.first).tolist() == [0, rows]
    assert not played.terminal.any()


def test_without_pixels_the_frames_are_the_render():
    rows = play(player("MountainCar-v0"), [RIGHT] * 30)
    env = gymnasium.make("MountainCar-v0", render_mode="rgb_array")
    env.reset(seed=int(generator(0, Stream.TRAINING_GAME).integers(2**31)))
    for frame in rows.frame:
        shrunk = Image.fromarray(env.render()).reduce((600 // LENGTH, 400 // LENGTH))
        np.testing.assert_allclose(frame, np.asarray(shrunk, float), atol=1)
        env.step(RIGHT)
    assert np.abs(rows.frame[0] - rows.frame[-1].astype(float)).max() > 5


def test_a_reward_may_be_an_array_of_one_number():
    assert play(player("tests.corridor:reward_array-v0"), [RIGHT] * 8).reward.max() == 1


def test_a_detour_leaves_play_as_it_was():
    walker, twin = (player("tests.corridor:rgb-v0") for _ in range(2))
    for each in (walker, twin):
        play(each, [RIGHT, RIGHT])
    assert walker.detour([RIGHT] * 20)[-1].terminal
    np.testing.assert_equal(play(walker, [LEFT] * 5), play(twin, [LEFT] * 5))


def test_an_environment_that_does_not_repeat_resumes_with_a_new_episode():
    walker, resumed = (player("tests.corridor:drifts-v0") for _ in range(2))
    play(walker, [STAY] * 5)
    resumed.restore(walker.snapshot(), exact=False)
    assert resumed.first
    assert resumed.snapshot()["index"] == 1
    with pytest.raises(UserError, match="cannot be rewound"):
        walker.detour([STAY])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("Pendulum-v1", {}, r"Pendulum-v1 has the actions Box\(1,\)"),
        ("tests.corridor:narrow-v0", {}, r"observes Box\(8, 5, 3\).*no rgb_array"),
        ("tests.corridor:floats_to_255-v0", {}, "has float32 frames from 0 to 255"),
        ("MountainKar-v0", {}, "Cannot make MountainKar-v0.*MountainCar"),
        ("not_a_module:Walk-v0", {}, "No module named 'not_a_module'"),
        ("MountainCar-v0", {"game": "pong"}, "Name one thing"),
        ("MountainCar-v0", {"protocol.sticky": 0.5}, "sticky is for Atari"),
    ],
)
def test_what_cannot_be_played_is_named(name, settings, message):
    with pytest.raises(UserError, match=message):
        player(name, **settings)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("rgb", "The frames are `observation`."),
        (
            "dict",
            "The frames are `observation['camera']`. Left out: `observation['at']`.",
        ),
        ("dim", "The frames are `render()`. Left out: `observation`."),
    ],
)
def test_what_an_environment_is_learnt_from_is_said(name, said):
    game = Environment(f"tests.corridor:{name}-v0", ProtocolConfig(frame_skip=1))

    assert " ".join(game.survey().describe()) == said


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("black", "renders only blank frames"),
        ("stacked", "stacks of three grey frames"),
    ],
)
def test_frames_that_would_be_misread_are_refused(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        train({tmp_path / "run": tiny(game="", env=f"tests.corridor:{name}-v0")})
    assert not list(tmp_path.iterdir())


def test_a_run_is_named_after_its_environment():
    config = make_config({"env": "my.envs:Lab/Arm-v1", "agent": "storm"})
    assert run_name(config) == "storm-my.envs_Lab_Arm-v1-seed0"


def test_reading_a_run_imports_nothing_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with claim_run(
        tmp_path / "run",
        make_config({"env": "planted:Walk-v0"}),
        Specs.of_frames(64, Discrete(3)),
    ):
        (record,), _ = read_records([tmp_path / "run"])
    assert record.config.env == "planted:Walk-v0"
    assert "planted" not in sys.modules


def test_a_run_resumes_exactly_and_is_evaluated(tmp_path):
    config = tiny(game="", env="tests.corridor:rgb-v0", steps=300)
    train({tmp_path / "stopped": config}, stop_at(270))
    for name in ("stopped", "whole"):
        (run,) = train({tmp_path / name: config})
    assert_same_run(tmp_path / "stopped", run.path)
    assert set(evaluate(run, 3)) <= {0.0, 1.0}
