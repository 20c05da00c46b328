import itertools
import statistics

import numpy as np
import pytest

from wmaudit.envs.games import GAMES
from wmaudit.report.runs import aggregates, published
from wmaudit.stats.estimates import Estimate


def theirs(method):
    means = published.scores()[method]
    return aggregates.normalised({game: [mean] for game, mean in means.items()})


@pytest.mark.parametrize(
    ("method", "mean", "median"),
    [
        ("SimPLe", 33.3, 13.4),
        ("TWM", 95.7, 50.6),
        ("IRIS", 104.8, 28.9),
        ("DreamerV3", 112.4, 48.7),
        ("STORM", 94.7, 35.7),
        ("Δ-IRIS", 140.6, 53.0),
        ("LP-DreamerV3", 120.4, 55.4),
        ("LP-STORM", 95.5, 42.3),
    ],
)
def test_published_scores_give_the_recomputed_summaries(method, mean, median):
    summary = aggregates.summarise(theirs(method))

    assert summary.mean == Estimate(pytest.approx(mean, abs=0.05))
    assert summary.median == Estimate(pytest.approx(median, abs=0.05))


def test_the_published_gain_is_within_the_spread_of_games():
    gain = aggregates.difference(theirs("LP-DreamerV3"), theirs("DreamerV3"))

    assert (gain.games, gain.wins, gain.over_seeds) == (26, 21, None)
    assert gain.mean == pytest.approx(8.0, abs=0.05)
    assert gain.over_games == pytest.approx((-4.5, 19.3), abs=0.5)


def test_published_references_are_the_usual_ones_rounded():
    random, human = published.references().values()

    assert random == pytest.approx({k: v.random for k, v in GAMES.items()}, abs=0.5)
    assert human == pytest.approx({k: v.human for k, v in GAMES.items()}, abs=0.5)


def by_definition(games):
    means = [statistics.mean(seeds) for seeds in games]
    runs = sorted(itertools.chain(*games))
    middle = runs[len(runs) // 4 : len(runs) - len(runs) // 4]
    return statistics.mean(means), statistics.median(means), statistics.mean(middle)


def every_resample(games):
    return itertools.product(*(itertools.product(g, repeat=len(g)) for g in games))


def assert_is_the_middle_95_percent(interval, values):
    for end, share in zip(interval, (0.025, 0.975), strict=True):
        low, high = np.quantile(values, [share - 0.006, share + 0.006])
        assert low - 1e-9 <= end <= high + 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_summaries_match_an_exhaustive_bootstrap_within_games(seed):
    rng = np.random.default_rng(seed)
    games = [rng.normal(mean, 9, n).tolist() for mean, n in [(0, 3), (9, 2), (50, 3)]]

    summary = aggregates.summarise(dict(enumerate(map(np.array, games))))

    assert [estimate.value for estimate in summary] == pytest.approx(
        by_definition(games)
    )
    resampled = np.array([by_definition(each) for each in every_resample(games)])
    for estimate, values in zip(summary, resampled.T, strict=True):
        assert_is_the_middle_95_percent(estimate.interval, values)


def test_a_difference_is_paired_by_game():
    ours = {"a": [10.0, 14, 15], "b": [500.0, 490], "only ours": [1e6, 1e6]}
    base = {"b": [501.0, 507], "a": [2.0, 5], "only theirs": [0.0, 1]}

    gap = aggregates.difference(
        *({game: np.array(v) for game, v in side.items()} for side in (ours, base))
    )

    assert gap[:3] == (2, 1, pytest.approx((9.5 - 9) / 2))
    resampled = [
        (np.mean(a) + np.mean(b) - np.mean(c) - np.mean(d)) / 2
        for a, b, c, d in every_resample([ours["a"], ours["b"], base["a"], base["b"]])
    ]
    assert_is_the_middle_95_percent(gap.over_seeds, resampled)
    assert gap.over_games is None
    assert aggregates.difference({"a": np.ones(2)}, {"b": np.ones(2)}) is None
