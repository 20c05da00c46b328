"""How far apart two sets of scores lie, where a lower score means "member"."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.stats.estimates import LEVEL

_TIE = 1e-9  # Equal statistics may differ by this after rounding.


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


def rank_p_values(scores: NDArray, non_members: NDArray) -> NDArray[np.float64]:
    """The chance that one more non-member would rank as low as each score does."""
    as_low = np.searchsorted(np.sort(non_members), scores, "right")
    return (1 + as_low) / (1 + len(non_members))
