"""The area under the ROC curve, its interval, and the least that a test can detect."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from wmaudit.stats.estimates import LEVEL

RESAMPLES = 2_000
POWER = 0.8
_CELLS = 2**21  # Of one batch of resamples.
_TIE = 1e-9  # Equal statistics may differ by this after rounding.


def auc_of_labels(
    scores: NDArray[np.integer], labels: NDArray[np.integer]
) -> NDArray[np.float64]:
    """The chance that a 1 scores above a 0, along the last axis; ties count half.

    The label rides in the lowest bit, since sorting values is far quicker than ranking
    them. One sort puts the ones last among their ties, and the other first.
    """
    count, ones = labels.shape[-1], labels.sum(-1)
    last, first = (
        (np.sort(2 * scores + bit) & 1) @ np.arange(count) for bit in (labels, -labels)
    )
    return ((last + first) / (2 * ones) - (ones - 1) / 2) / (count - ones)


def auc(members: NDArray, non_members: NDArray) -> NDArray[np.float64]:
    """The chance that a member scores lower than a non-member, along the last axis."""
    inside, outside = _levels(members, non_members)
    return _of_levels(inside, outside)


def detectable_auc(members: float, non_members: float, critical: float) -> float | None:
    """The true AUC at which one score passes `critical` with chance POWER."""
    if not members * non_members:
        return None
    needed = 0.5 + critical * _standard_error(0.5, members, non_members)
    if needed >= 1:
        return None
    return _true_auc(needed, special.ndtri(POWER), members, non_members)


def auc_interval(
    members: NDArray, non_members: NDArray, seed: int
) -> tuple[float, float] | None:
    """The percentile bootstrap's, widened to hold a Wilson-style score interval.

    Alone, the bootstrap is too sure of few units, and certain once the sets separate.
    """
    counts = len(members), len(non_members)
    if min(counts) < 2:
        return None
    resampled = stats.bootstrap(
        _levels(members, non_members),
        _of_levels,
        n_resamples=RESAMPLES,
        batch=max(1, _CELLS // sum(counts)),
        method="percentile",
        confidence_level=1 - LEVEL,
        random_state=np.random.default_rng(seed),
    ).confidence_interval
    area, errors = float(auc(members, non_members)), special.ndtri(1 - LEVEL / 2)
    low = 1 - _true_auc(1 - area, errors, *counts)
    high = _true_auc(area, errors, *counts)
    return min(float(resampled.low), low), max(float(resampled.high), high)


def _true_auc(area: float, errors: float, members: float, non_members: float) -> float:
    """The AUC that lies `errors` of its own standard errors above `area`."""

    def excess(true: float) -> float:
        return true - area - errors * _standard_error(true, members, non_members)

    if area == 1:
        return 1.0
    return float(optimize.brentq(excess, max(area, _TIE), 1))


def _standard_error(area: float, members: float, non_members: float) -> float:
    """Of the empirical AUC, where the true one is `area` for normals of one variance."""
    # The chance that one member scores lower than both of two non-members.
    both = area - 2 * special.owens_t(special.ndtri(area), 3**-0.5)
    variance = area * (1 - area) + (members + non_members - 2) * (both - area**2)
    return float(np.sqrt(max(variance, 0) / (members * non_members)))


def _levels(members: NDArray, non_members: NDArray) -> list[NDArray[np.int32]]:
    """Small integers in the order of the scores."""
    both = np.concatenate([members, non_members], -1)
    levels = np.unique(both, return_inverse=True)[1].astype(np.int32)
    return np.split(levels, [members.shape[-1]], -1)


def _of_levels(members: NDArray, non_members: NDArray, axis: int = -1) -> NDArray:
    sizes = members.shape[-1], non_members.shape[-1]
    labels = np.repeat(np.array([0, 1], np.int32), sizes)
    return auc_of_labels(np.concatenate([members, non_members], -1), labels)
