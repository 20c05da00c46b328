import itertools

import numpy as np
import pytest
from scipy import stats

from wmaudit.audit.inference.units import Units
from wmaudit.audit.result import Place, WindowInfo
from wmaudit.stats import permutation
from wmaudit.stats.permutation import SHARES, Labels, joint_test


def labels(member, stratum=None):
    member = np.asarray(member, bool)
    return Labels(member, np.zeros(len(member), int) if stratum is None else stratum)


def least(scores, member, extremes=None):
    extremes = scores[:, :0] if extremes is None else extremes
    return np.concatenate(joint_test(scores, extremes, labels(member), 0)[:3]).min()


@pytest.mark.parametrize("cut", [0, 6])  # One stratum, and two.
def test_the_joint_test_agrees_with_enumerating_every_split(cut):
    rng = np.random.default_rng(0)
    member, second = np.arange(12) % 2 == 0, np.arange(12) >= cut
    scores = rng.normal(size=(12, 4)) - np.outer(member, [2, 1, 0, -2])
    scores[:, 1] = scores[:, 1].round()
    every = np.array(list(itertools.product([False, True], repeat=12)))
    same = [every[:, s].sum(1) == member[s].sum() for s in (second, ~second)]
    splits = np.vstack([member, every[np.all(same, 0) & (every != member).any(1)]])
    sums = np.array(
        [stats.mannwhitneyu(scores[~s], scores[s]).statistic for s in splits]
    )
    z = stats.zscore(sums)
    below = np.array([(scores[s, :2] < scores[~s, :2].min(0)).sum(0) for s in splits])
    weighted = [
        (family.max(1) >= family[..., None] - 1e-9).mean(-1) / share
        for family, share in zip((z, -z, below), SHARES, strict=True)
    ]
    smallest = np.hstack(weighted).min(1)
    design = labels(member, np.unique(second, return_inverse=True)[1])

    found = joint_test(scores, scores[:, :2], design, seed=0)

    assert design.arrangements == len(splits)
    for ours, theirs in zip(found[:3], weighted, strict=True):
        expected = (smallest <= theirs[0, :, None] + 1e-12).mean(1)
        np.testing.assert_allclose(ours, expected, atol=0.03)


def test_copies_of_a_score_cost_nothing_and_p_is_never_zero():
    member = np.arange(60) < 30
    scores = np.random.default_rng(0).normal(size=(60, 1)) - 0.5 * member[:, None]

    assert least(np.tile(scores, 9), member) == least(scores, member)
    assert least(np.arange(60)[:, None], member) == 1 / 10_000
    assert least(-np.arange(60)[:, None], member) < 0.001
    assert least(np.ones((60, 2)), member, np.ones((60, 1))) == 1


def test_all_three_statistics_together_keep_the_level(monkeypatch):
    monkeypatch.setattr(permutation, "PERMUTATIONS", 399)
    rng, member = np.random.default_rng(0), np.arange(40) < 25
    tables = rng.normal(size=(600, 40, 1)) + rng.normal(size=(600, 40, 4))

    alarms = sum(least(table, member, table) < 0.05 for table in tables)

    low, high = stats.binom.interval(0.99, 600, 0.0475)
    assert low <= alarms <= high


def test_ten_outliers_among_a_hundred_are_found_by_the_tail():
    rng, member = np.random.default_rng(0), np.arange(200) < 100
    tables = rng.normal(size=(10, 200, 4))
    tables[:, :10, 0] = -10

    assert sum(least(table, member, table) < 0.05 for table in tables) >= 9


@pytest.mark.parametrize("counts", [(1, 2, 6), (2, 3, 5), (3, 3, 3)])
def test_a_units_lowest_is_the_mean_over_draws_of_equally_many_windows(counts):
    rng = np.random.default_rng(0)
    owners = rng.permutation(np.repeat(range(3), counts))
    values = rng.normal(size=len(owners))
    place = Place(source="toy", start=0)
    units = Units.tested([WindowInfo(place=place, unit=u, member=True) for u in owners])

    own = [values[owners == unit] for unit in range(3)]
    expected = [
        np.mean([min(c) for c in itertools.combinations(x, counts[0])]) for x in own
    ]
    np.testing.assert_allclose(units.lowest(values), expected)
    np.testing.assert_array_equal(units.minima(values), list(map(min, own)))
