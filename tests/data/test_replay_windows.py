import jax
import numpy as np
from scipy import stats

from wmaudit.core.specs import Discrete, Specs
from wmaudit.data import replay as replays
from wmaudit.data.recorder import Admitted
from wmaudit.data.steps import blank

SPECS = Specs.of_frames(1, Discrete(1))
STREAK = np.int32([1, 2, 3, 4, 5, 0, 0, 1, 2, 0, 1, 2, 3, 4])


def windows(capacity):
    rows = blank(len(STREAK), SPECS)._replace(
        action=np.arange(len(STREAK), dtype=np.int32)
    )
    replay = replays.add(replays.empty(capacity, SPECS), Admitted(rows, STREAK), 0)
    sample = jax.jit(replays.sample_windows, static_argnums=(2, 3))
    return np.asarray(sample(replay, jax.random.key(0), 5000, 3).action)


def test_windows_are_uniform_over_those_that_cross_no_gap():
    found, counts = np.unique(windows(20), axis=0, return_counts=True)
    assert found.tolist() == [[s, s + 1, s + 2] for s in (0, 1, 2, 10, 11)]
    assert stats.chisquare(counts).pvalue > 0.01


def test_the_capacity_changes_no_draw():
    np.testing.assert_array_equal(windows(14), windows(1000))
