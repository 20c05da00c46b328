import numpy as np
import pytest
from scipy import stats

from wmaudit.core.errors import UserError
from wmaudit.core.specs import Discrete, Specs
from wmaudit.data.canaries import choose_canaries
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.recorder import Recorder
from wmaudit.data.steps import blank, stack


def numbered(steps):
    rows = blank(steps, Specs.of_frames(16, Discrete(1)))
    rows.frame[:] = 9
    return rows._replace(reward=np.arange(1, steps + 1, dtype=np.float32))


def record(recorder, rows, start=0):
    results = (recorder.record(rows.select(t)) for t in range(start, len(rows.first)))
    return [admitted for admitted in results if admitted]


def joined(admitted):
    rewards = np.concatenate([part.rows.reward for part in admitted])
    return rewards.tolist(), np.concatenate([part.streak for part in admitted]).tolist()


def test_the_coin_has_the_stated_chance_and_a_fair_one_for_canaries():
    ledger = Ledger(seed=0, holdout=0.1, canaries=tuple(range(0, 4000, 2)))
    withheld = np.array(ledger.extended_to(4000 * BLOCK_STEPS).withheld)
    assert stats.binomtest(withheld[1::2].sum(), 2000, 0.1).pvalue > 0.01
    assert stats.binomtest(withheld[::2].sum(), 2000, 0.5).pvalue > 0.01


@pytest.mark.parametrize("seed", range(4))
def test_only_complete_member_blocks_are_admitted(seed):
    recorder = Recorder(Ledger(seed=seed, holdout=0.5))
    admitted = record(recorder, numbered(8 * BLOCK_STEPS + 100))
    expected, streaks = [], [0]
    for step in range(8 * BLOCK_STEPS):
        withheld = recorder.ledger.withheld[step // BLOCK_STEPS]
        expected.append(0 if withheld else step + 1)
        streaks.append(0 if withheld else streaks[-1] + 1)
    assert joined(admitted) == (expected, streaks[1:])
    assert [part.rows.frame.any() for part in admitted] == [
        not withheld for withheld in recorder.ledger.withheld
    ]
    assert recorder.ledger.steps_until(64) == streaks.index(BLOCK_STEPS)
    assert len(recorder.unsaved) == 8 * BLOCK_STEPS + 100


def test_with_no_holdout_each_step_is_admitted_at_once():
    admitted = record(Recorder(Ledger(seed=0, holdout=0.0)), numbered(5))
    assert [part.streak.tolist() for part in admitted] == [[1], [2], [3], [4], [5]]


@pytest.mark.parametrize("holdout", [0.0, 0.3])
@pytest.mark.parametrize("stop", [1, 128, 300, 4500])
def test_a_resumed_recorder_admits_the_same(holdout, stop):
    rows, ledger = numbered(4700), Ledger(seed=1, holdout=holdout)
    resumed = Recorder(ledger.extended_to(stop))
    admitted = [*resumed.resume(rows.select(slice(stop))), *record(resumed, rows, stop)]
    assert joined(admitted) == joined(record(Recorder(ledger), rows))


def test_each_canary_block_has_a_pattern_of_its_own():
    canaries = choose_canaries(0, 3, 6 * BLOCK_STEPS)
    recorder = Recorder(Ledger(seed=0, holdout=0.1, canaries=canaries))
    rows = numbered(6 * BLOCK_STEPS)
    record(recorder, rows)
    blocks = stack(recorder.unsaved).frame.reshape(6, BLOCK_STEPS, -1)
    assert (blocks == blocks[:, :1]).all()
    assert tuple(np.flatnonzero((blocks != 9).any((1, 2)))) == canaries
    assert len(np.unique(blocks[:, 0], axis=0)) == 4
    assert (rows.frame == 9).all()
    with pytest.raises(UserError, match="too few for 7 canaries"):
        choose_canaries(0, 7, 6 * BLOCK_STEPS)
