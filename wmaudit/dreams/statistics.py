"""How well scores find the worst errors. Steps are compared only within a depth.

Steps of a rollout and rollouts of a game depend on each other, and games do not. So
every interval is a jackknife that leaves out one whole game at a time.
"""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.result import LEVEL
from wmaudit.audit.statistics import auc
from wmaudit.dreams.result import (
    DETECTORS,
    MIN_GAMES,
    WORST,
    Estimate,
    Rollouts,
    Skill,
    Truth,
)

Marks = NDArray[np.bool_]  # [R, H]


def anomalies(error: NDArray, real: Marks) -> Marks:
    """The worst tenth at each depth, with its ties, but never a depth's least error.

    So where few steps are wrong at all, as with episode ends, just those count.
    """
    marked = np.zeros_like(real)
    for depth in np.flatnonzero(real.any(0)):
        errors = error[real[:, depth], depth]
        bar = np.quantile(errors, 1 - WORST, method="higher")
        marked[real[:, depth], depth] = (errors >= bar) & (errors > errors.min())
    return marked


def flags(rollouts: Rollouts, threshold: float | None) -> dict[str, Marks]:
    """The Linear Prior flags by its threshold. The others have none, and flag as many
    of their highest scores at each depth; without the prior, a tenth."""
    real, scores = rollouts.real, rollouts.scores
    flagged, counts = {}, np.ceil(WORST * real.sum(0))
    if threshold is not None:
        flagged = {n: real & (scores[n] > threshold) for n in ("linear", "linear_next")}
        counts = flagged["linear"].sum(0)
    for name in scores.keys() - flagged.keys():
        order = np.where(real, -scores[name], np.inf)
        flagged[name] = stats.rankdata(order, "ordinal", axis=0) <= counts
    return {name: flagged[name] for name in DETECTORS if name in flagged}


def measure(rollouts: Rollouts, error: str, threshold: float | None) -> Truth:
    flagged, game = flags(rollouts, threshold), rollouts.game
    errors, real = rollouts.errors[error], rollouts.real

    def figures(kept: NDArray[np.bool_]) -> dict[str, Any]:
        return _figures(errors, real & kept[:, None], rollouts.scores, flagged)

    worst = anomalies(errors, real)
    enough = len(np.unique(game[worst.any(1)])) >= MIN_GAMES
    left_out = [figures(game != g) for g in np.unique(game)] if enough else []
    found = jax.tree.map(_jackknife, figures(game >= 0), *left_out)
    return Truth(
        anomalies=int(worst.sum()),
        least_anomaly=float(errors[worst].min()) if worst.any() else None,
        mean_by_depth=_within(0, np.inf, found["mean"]),
        detectors={
            name: Skill(
                gain=_within(-1, 1, found["gains"][name]),
                **_within(0, 1, found["shares"][name]),
            )
            for name in flagged
        },
    )


def _figures(
    error: NDArray,
    real: Marks,
    scores: Mapping[str, NDArray],
    flagged: Mapping[str, Marks],
) -> dict[str, Any]:
    """NaN where undefined. The AUC is over all pairs of steps that share a depth."""
    worst = anomalies(error, real)
    ordinary = real & ~worst
    pairs = worst.sum(0) * ordinary.sum(0)
    base_rate = worst.sum(0) / np.maximum(real.sum(0), 1)
    skills: dict[str, dict[str, Any]] = {}
    for name, marks in flagged.items():
        areas = np.full(len(pairs), np.nan)
        for depth in np.flatnonzero(pairs):
            score = scores[name][:, depth]
            areas[depth] = auc(score[ordinary[:, depth]], score[worst[:, depth]])
        raised, hits = (marks & real).sum(0), (marks & worst).sum(0)
        skills[name] = {
            "auc": _ratio(np.nansum(areas * pairs), pairs.sum()),
            "precision": _ratio(hits.sum(), raised.sum()),
            "chance_precision": _ratio(raised @ base_rate, raised.sum()),
            "flagged": _ratio(raised.sum(), real.sum()),
            "auc_by_depth": list(areas),
            "precision_by_depth": list(_ratio(hits, raised)),
        }
    first = next(iter(skills.values()))["auc"]
    gains = {name: skill["auc"] - first for name, skill in skills.items()}
    mean = _ratio(error.sum(0, float, where=real), real.sum(0))
    return {"mean": list(mean), "shares": skills, "gains": gains}


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)


def _within(low: float, high: float, estimates: Any) -> Any:
    """Cuts a tree's intervals to what its figures can be."""

    def cut(each: Estimate) -> Estimate:
        if each.interval is None:
            return each
        return Estimate(
            each.value, (max(each.interval[0], low), min(each.interval[1], high))
        )

    return jax.tree.map(cut, estimates)


def _jackknife(value: float, *left_out: float) -> Estimate:
    """Student's interval. There is none for a figure that rests on a single game, or
    that no game moves: its spread says nothing."""
    if np.isnan(value):
        return Estimate(None)
    games = len(left_out)
    if not games or not np.ptp(left_out) > 0:
        return Estimate(float(value))
    reach = (
        stats.t.ppf(1 - LEVEL / 2, games - 1) * np.std(left_out) * (games - 1) ** 0.5
    )
    return Estimate(float(value), (float(value - reach), float(value + reach)))
