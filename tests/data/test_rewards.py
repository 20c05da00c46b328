import numpy as np
import pytest

from tests.frames import steps_of
from wmaudit.data.ledger import Ledger
from wmaudit.data.recorder import Recorder
from wmaudit.data.rewards import Result, as_arrived, from_arrived
from wmaudit.data.steps import stack


def play(seed, count):
    """An episode's last observation has a row, in which nothing is earned."""
    rng = np.random.default_rng(seed)
    first = rng.random(count + 1) < 0.2
    acted, zeros = ~first[1:], np.zeros(count, int)
    reward = np.float32(rng.integers(1, 9, count) * acted)
    return steps_of(zeros, zeros, reward, acted & (rng.random(count) < 0.3), first[:-1])


@pytest.mark.parametrize("seed", range(5))
def test_a_reward_arrives_a_row_after_its_cause_and_can_be_put_back(seed):
    rows = play(seed, 40)

    arrived = as_arrived(rows, Result())

    assert arrived.reward.tolist() == [0, *rows.reward[:-1]]
    assert arrived.terminal.tolist() == [False, *rows.terminal[:-1]]
    back = from_arrived(arrived, Result(rows.reward[-1], rows.terminal[-1]))
    np.testing.assert_equal(tuple(back), tuple(rows))


@pytest.mark.parametrize("holdout", [0, 0.5])
def test_a_reward_crosses_into_the_next_block_unless_its_own_is_withheld(holdout):
    rows, recorder = (
        play(0, 1024),
        Recorder(Ledger(seed=1, holdout=holdout), as_arrived),
    )

    admitted = list(
        filter(None, (recorder.record(rows.select(n)) for n in range(1024)))
    )

    member = recorder.ledger.members(1024)
    assert member.all() == (not holdout)
    learnt = stack([each.rows for each in admitted], np.concatenate).reward
    np.testing.assert_array_equal(
        learnt[member],
        np.roll(rows.reward * member, 1)[member] * (np.arange(1024) > 0)[member],
    )
