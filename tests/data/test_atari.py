import json

import ale_py
import cv2
import gymnasium
import numpy as np
import pytest

from wmaudit.core.seeds import Stream
from wmaudit.envs.atari import Atari
from wmaudit.envs.games import GAMES
from wmaudit.envs.player import Player
from wmaudit.envs.protocol import ProtocolConfig

gymnasium.register_envs(ale_py)


def test_frames_rewards_and_the_end_match_gymnasium():
    game = Atari("breakout", ProtocolConfig(max_noops=0))
    oracle = gymnasium.make("ALE/Breakout-v5", frameskip=1, repeat_action_probability=0)
    rng = np.random.default_rng(0)
    game.reset(rng)
    oracle.reset(seed=0)
    total, lives_lost = 0, 0
    while True:
        action = int(rng.integers(4))
        outcome = game.step(action)
        screens, rewards, over, *_ = zip(
            *(oracle.step(action) for _ in range(4)), strict=True
        )
        total, lives_lost = total + outcome.reward, lives_lost + outcome.life_lost
        assert (outcome.reward, outcome.over) == (sum(rewards), over[-1])
        if outcome.over:
            break
        expected = np.maximum(*screens[2:])
        expected = cv2.resize(expected, (64, 64), interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(outcome.observation["frame"], expected)
    assert total > 0
    assert lives_lost == 5


def test_fully_sticky_actions_never_leave_the_idle_one():
    stuck, idle = (
        Atari("pong", ProtocolConfig(sticky=sticky)) for sticky in (1.0, 0.0)
    )
    for game in (stuck, idle):
        game.reset(np.random.default_rng(0))
    for _ in range(40):
        np.testing.assert_array_equal(
            stuck.step(2).observation["frame"], idle.step(0).observation["frame"]
        )


@pytest.mark.parametrize("rom", GAMES)
def test_a_restored_player_goes_on_exactly(rom):
    """In the first game, just after a reset and in a later game, with sticky actions."""
    protocol = ProtocolConfig(sticky=0.25, max_frames=240)
    played, fresh = (
        Player(Atari(rom, protocol), protocol, 0, Stream.TRAINING_GAME)
        for _ in range(2)
    )
    assert played.specs.action.size == GAMES[rom].num_actions
    actions = (
        np.random.default_rng(0).integers(played.specs.action.size, size=170).tolist()
    )
    snapshots, rows = [], []
    for action in actions:
        snapshots.append(json.dumps(played.snapshot()))
        rows.append(played.step(action)[0])
    assert sum(row.first for row in rows) >= 3
    for start in (100, 61, 10):
        fresh.restore(json.loads(snapshots[start]))
        for action, row in zip(actions[start : start + 70], rows[start:], strict=False):
            again = fresh.step(action)[0]
            np.testing.assert_array_equal(again.frame, row.frame)
            assert again[1:] == row[1:]
