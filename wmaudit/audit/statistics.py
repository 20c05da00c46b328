"""Figures on scores, where a lower score means "member"."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from wmaudit.audit.result import LEVEL, Figures

RESAMPLES = 2_000
POWER = 0.8
_CELLS = 2**21  # Of one batch of resamples.
_TIE = 1e-9  # Equal statistics may differ by this after rounding.


def auc(members: NDArray, non_members: NDArray, axis: int = -1) -> NDArray:
    """The chance that a member scores lower than a non-member; ties count half."""
    m, n = members.shape[axis], non_members.shape[axis]
    ranks = stats.rankdata(np.concatenate([non_members, members], axis), axis=axis)
    return (ranks.take(range(n), axis).sum(axis) - n * (n + 1) / 2) / (m * n)


def cohens_d(members: NDArray, non_members: NDArray) -> float | None:
    """Eq. 4 of the paper."""
    if min(len(members), len(non_members)) < 2:
        return None
    if np.ptp(members) == 0 and np.ptp(non_members) == 0:
        return None
    variance = (members.var(ddof=1) + non_members.var(ddof=1)) / 2
    return float((members.mean() - non_members.mean()) / np.sqrt(variance))


def tpr_at(members: NDArray, non_members: NDArray, fpr: float) -> tuple[float, float]:
    """The TPR at an empirical `fpr`, and a 95% upper bound on the true FPR there.

    The threshold is an order statistic of the non-members, so its true FPR has a beta
    distribution: the bound is Clopper and Pearson's.
    """
    allowed = int(fpr * len(non_members) + _TIE)
    threshold = np.sort(non_members)[allowed]
    bound = stats.beta.ppf(1 - LEVEL, allowed + 1, len(non_members) - allowed)
    return float(np.mean(members < threshold)), float(bound)


def figures(
    members: NDArray, non_members: NDArray, seed: int, p_value: float | None = None
) -> Figures:
    if not len(members) or not len(non_members):
        return Figures()
    tpr_1, bound_1 = tpr_at(members, non_members, 0.01)
    tpr_10, bound_10 = tpr_at(members, non_members, 0.10)
    return Figures(
        auc=float(auc(members, non_members)),
        auc_interval=_auc_interval(members, non_members, seed),
        cohens_d=cohens_d(members, non_members),
        tpr_at_1pct_fpr=tpr_1,
        tpr_at_10pct_fpr=tpr_10,
        fpr_bound_at_1pct=bound_1,
        fpr_bound_at_10pct=bound_10,
        p_value=p_value,
    )


def detectable_auc(members: float, non_members: float, critical: float) -> float | None:
    """The true AUC at which one score passes `critical` with chance POWER."""
    if not members * non_members:
        return None
    needed = 0.5 + critical * _standard_error(0.5, members, non_members)
    if needed >= 1:
        return None
    return _true_auc(needed, special.ndtri(POWER), members, non_members)


def _auc_interval(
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
        _auc_of_levels,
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


def _levels(members: NDArray, non_members: NDArray) -> list[NDArray[np.intp]]:
    """Small integers that order every member and non-member as their scores do."""
    rungs = np.unique(min(members, non_members, key=len))
    return [
        np.searchsorted(rungs, side, "left") + np.searchsorted(rungs, side, "right")
        for side in (members, non_members)
    ]


def _auc_of_levels(members: NDArray, non_members: NDArray, axis: int = -1) -> NDArray:
    """`auc` along the last axis, by counting: a sort of each resample is far slower."""
    size = max(members.max(), non_members.max()) + 1
    inside, outside = _counts(members, size), _counts(non_members, size)
    above = non_members.shape[-1] - outside.cumsum(-1) + outside / 2
    return (inside * above).sum(-1) / (members.shape[-1] * non_members.shape[-1])


def _counts(levels: NDArray, size: int) -> NDArray[np.intp]:
    """`[..., N]` levels give `[..., size]` counts."""
    rows = levels.reshape(-1, levels.shape[-1])
    cells = rows + size * np.arange(len(rows))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(rows) * size)
    return counts.reshape(*levels.shape[:-1], size)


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
