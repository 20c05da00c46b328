import numpy as np
import pytest

from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream
from wmaudit.core.specs import FRAME, Discrete, Specs, Vector
from wmaudit.data.steps import stack
from wmaudit.envs.game import Outcome
from wmaudit.envs.player import Player
from wmaudit.envs.protocol import ProtocolConfig


class Counter:
    """Frame t shows t and arrives with reward t. A life goes at 2, the game at 4."""

    specs = Specs.of({FRAME: Vector(1)}, Discrete(9))

    def __init__(self, cut_off=False):
        self._cut_off = cut_off

    def reset(self, rng):
        self._time = 0
        return {FRAME: np.float32([0])}

    def step(self, action):
        self._time += 1
        end = self._time == 4
        return Outcome(
            {FRAME: np.float32([self._time])},
            float(self._time),
            over=end and not self._cut_off,
            cut_off=end and self._cut_off,
            life_lost=self._time == 2,
        )

    def save(self):
        return b""

    def restore(self, saved):
        pass


def play(steps, game=None, **settings):
    player = Player(
        game or Counter(), ProtocolConfig(**settings), 0, Stream.TRAINING_GAME
    )
    rows, scores = zip(*(player.step(7) for _ in range(steps)), strict=True)
    columns = stack(rows).columns
    return {name: x.ravel().tolist() for name, x in columns.items()}, list(scores)


def test_a_kept_final_frame_has_its_own_row_in_which_nothing_is_done():
    rows, scores = play(7)
    assert rows == {
        "frame": [0, 1, 2, 3, 4, 0, 1],
        "action": [7, 7, 7, 7, 0, 7, 7],
        "reward": [1, 2, 3, 4, 0, 1, 2],
        "terminal": [0, 0, 0, 1, 0, 0, 0],
        "first": [1, 0, 0, 0, 0, 1, 0],
    }
    assert scores == [None] * 4 + [10, None, None]


def test_otherwise_a_row_holds_what_its_action_caused():
    rows, scores = play(5, keep_final_frame=False, life_loss="flag")
    assert rows["frame"] == [0, 1, 2, 3, 0]
    assert rows["reward"] == [1, 2, 3, 4, 1]
    assert rows["terminal"] == [0, 1, 0, 1, 0]
    assert rows["first"] == [1, 0, 0, 0, 1]
    assert scores == [None] * 3 + [10, None]


def test_a_life_as_an_episode_resumes_after_an_idle_step_and_scores_the_whole_game():
    rows, scores = play(4, keep_final_frame=False, life_loss="episode")
    assert rows["frame"] == [0, 1, 3, 0]
    assert rows["terminal"] == [0, 1, 1, 0]
    assert rows["first"] == [1, 0, 1, 1]
    assert scores == [None, None, 10, None]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_cut_off_game_is_terminal_only_if_the_protocol_says_so(terminal):
    rows, _ = play(6, Counter(cut_off=True), cap_is_terminal=terminal)
    assert rows["terminal"] == [0, 0, 0, terminal, 0, 0]
    assert rows["first"][5]


def test_a_game_that_replays_differently_is_refused():
    player = Player(Counter(), ProtocolConfig(), 0, Stream.TRAINING_GAME)
    with pytest.raises(UserError, match="does not replay"):
        player.restore(player.snapshot() | {"actions": [1]})
