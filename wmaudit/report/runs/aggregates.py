"""Scores over many games, with bootstrap intervals (Agarwal et al., 2021)."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.envs.games import human_normalised
from wmaudit.report.runs import published
from wmaudit.stats.estimates import Estimate, Interval

RESAMPLES = 9999
MIN_GAMES = 5  # Resampling fewer gives an interval that is far too narrow.

Scores = Mapping[str, NDArray]  # By game, one for each seed.


class Summary(NamedTuple):
    mean: Estimate
    median: Estimate
    iqm: Estimate


class Difference(NamedTuple):
    games: int
    wins: int
    mean: float
    over_seeds: Interval  # Would other seeds show it on these games?
    over_games: Interval  # Would other games show it?


def normalised(returns: Mapping[str, Sequence[float]]) -> Scores:
    """Human-normalised, in percent, for those games that are in the benchmark.

    Everyone's scores go through the published table's references, so that they compare.
    """
    random, human = published.references().values()
    return {
        game: 100 * human_normalised(np.array(seeds), random[game], human[game])
        for game, seeds in returns.items()
        if game in human
    }


def summarise(scores: Scores) -> Summary:
    """Mean and median of the games' means, and the interquartile mean of all runs."""
    games = list(scores.values())
    return Summary(
        *(
            Estimate(float(statistic(*games)), _interval(games, statistic))
            for statistic in (_mean, _median, _iqm)
        )
    )


def difference(scores: Scores, baseline: Scores) -> Difference | None:
    """The mean of `scores` less `baseline`, paired by the games that both have."""
    games = [game for game in scores if game in baseline]
    if not games:
        return None
    gaps = np.array([scores[game].mean() - baseline[game].mean() for game in games])
    signed = [scores[game] for game in games] + [-baseline[game] for game in games]
    return Difference(
        games=len(games),
        wins=int(np.sum(gaps > 0)),
        mean=float(gaps.mean()),
        over_seeds=_interval([2 * seeds for seeds in signed], _mean),
        over_games=_interval([gaps], _mean) if len(games) >= MIN_GAMES else None,
    )


def _mean(*games: NDArray, axis: int = -1) -> NDArray:
    return np.mean([seeds.mean(axis) for seeds in games], 0)


def _median(*games: NDArray, axis: int = -1) -> NDArray:
    return np.median([seeds.mean(axis) for seeds in games], 0)


def _iqm(*games: NDArray, axis: int = -1) -> NDArray:
    return stats.trim_mean(np.concatenate(games, axis), 0.25, axis)


def _interval(strata: Sequence[NDArray], statistic: Callable[..., NDArray]) -> Interval:
    """95%, resampling within each stratum. One with a single value hides its spread."""
    if min(map(len, strata)) < 2:
        return None
    low, high = stats.bootstrap(
        strata,
        statistic,
        n_resamples=RESAMPLES,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return float(low), float(high)
