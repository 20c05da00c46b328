import numpy as np
import pytest

from tests.catch import ROUNDS, Catch
from wmaudit.core.seeds import Stream, generator
from wmaudit.data.steps import stack
from wmaudit.envs.atari import Atari
from wmaudit.envs.player import Player
from wmaudit.envs.protocol import ProtocolConfig

STREAM = Stream.DREAM_GAME


@pytest.mark.parametrize(
    ("rom", "settings"),
    [
        ("qbert", {}),
        ("krull", {"sticky": 0.25, "max_frames": 400}),
        ("breakout", {"sticky": 0.5, "frame_skip": 1}),
    ],
)
def test_a_detour_is_what_plain_replay_gives_and_leaves_no_trace(rom, settings):
    protocol, rng = ProtocolConfig(**settings), np.random.default_rng(0)
    player = Player(Atari(rom, protocol), protocol, 0, STREAM)
    actions, frames, detours = rng.integers(player.specs.action.size, size=90), [], {}
    for step, action in enumerate(actions):
        if step % 8 == 1:
            others = rng.integers(player.specs.action.size, size=7)
            detours[step] = stack(player.detour(others))
        player.step(action)
        frames.append(player.observation["frame"])

    def replay(actions):
        game = Atari(rom, protocol)
        game.reset(generator(0, STREAM))
        return [game.step(action) for action in actions]

    last = max(detours)
    outcomes = replay([*actions[:last], *detours[last].action])
    played, branch = outcomes[:last], outcomes[last:]
    np.testing.assert_array_equal(
        frames[:last], [each.observation["frame"] for each in played]
    )
    np.testing.assert_array_equal(
        detours[last].frame, [each.observation["frame"] for each in branch]
    )
    assert detours[last].reward.tolist() == [each.reward for each in branch]
    assert not detours[last].terminal.any()


@pytest.mark.parametrize("keep_final_frame", [True, False])
def test_a_detour_stops_at_the_episodes_end_under_either_protocol(keep_final_frame):
    protocol = ProtocolConfig(frame_size=8, keep_final_frame=keep_final_frame)
    player = Player(Catch(None, protocol), protocol, 0, STREAM)
    player.step(0)
    lit = player.observation["frame"][0].max(0).argmax()

    rows = stack(player.detour([lit] * 20))

    assert rows.terminal.tolist() == [False] * (ROUNDS - 2) + [True]
    assert rows.reward[0] == 1
    assert player.step(lit)[1] is None


def test_nothing_follows_a_final_frame():
    protocol = ProtocolConfig(frame_size=8)
    player = Player(Catch(None, protocol), protocol, 0, STREAM)
    for _ in range(ROUNDS):
        player.step(0)

    assert player.detour([0, 0]) == []
