"""How well scores find the worst errors. Steps are compared only within a depth.

Steps of a rollout and rollouts of a game depend on each other, and games do not. So
every interval is a jackknife that leaves out one whole game at a time.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.dreams.detectors.base import Detector
from wmaudit.dreams.result import (
    MIN_GAMES,
    WORST,
    Rollouts,
    Skill,
    Truth,
)
from wmaudit.stats.auc import auc
from wmaudit.stats.estimates import Estimate
from wmaudit.stats.jackknife import jackknife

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


def flags(
    rollouts: Rollouts, detectors: Sequence[Detector], threshold: float | None
) -> dict[str, Marks]:
    """The Linear Prior flags by its threshold. The others have none, and flag as many
    of their highest scores at each depth; without the prior, a tenth."""
    real, scores = rollouts.real, rollouts.scores
    flagged, counts = {}, np.ceil(WORST * real.sum(0))
    if threshold is not None:
        names = [each.name for each in detectors if each.of_prior]
        flagged = {name: real & (scores[name] > threshold) for name in names}
        counts = flagged[names[0]].sum(0)
    for name in scores.keys() - flagged.keys():
        order = np.where(real, -scores[name], np.inf)
        flagged[name] = stats.rankdata(order, "ordinal", axis=0) <= counts
    return {each.name: flagged[each.name] for each in detectors}


def measure(
    rollouts: Rollouts,
    error: str,
    detectors: Sequence[Detector],
    threshold: float | None,
) -> Truth:
    flagged, game = flags(rollouts, detectors, threshold), rollouts.game
    errors, real = rollouts.errors[error], rollouts.real

    def figures(kept: NDArray[np.bool_]) -> dict[str, Any]:
        return _figures(errors, real & kept[:, None], rollouts.scores, flagged)

    worst = anomalies(errors, real)
    enough = len(np.unique(game[worst.any(1)])) >= MIN_GAMES
    left_out = [figures(game != g) for g in np.unique(game)] if enough else []
    found = jax.tree.map(jackknife, figures(game >= 0), *left_out)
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
