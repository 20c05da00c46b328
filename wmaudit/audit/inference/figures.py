"""The figures that an audit gives for one score."""

from numpy.typing import NDArray

from wmaudit.audit.result import Figures
from wmaudit.stats.auc import auc, auc_interval
from wmaudit.stats.separation import cohens_d, tpr_at


def figures(
    members: NDArray, non_members: NDArray, seed: int, p_value: float | None = None
) -> Figures:
    if not len(members) or not len(non_members):
        return Figures()
    tpr_1, bound_1 = tpr_at(members, non_members, 0.01)
    tpr_10, bound_10 = tpr_at(members, non_members, 0.10)
    return Figures(
        auc=float(auc(members, non_members)),
        auc_interval=auc_interval(members, non_members, seed),
        cohens_d=cohens_d(members, non_members),
        tpr_at_1pct_fpr=tpr_1,
        tpr_at_10pct_fpr=tpr_10,
        fpr_bound_at_1pct=bound_1,
        fpr_bound_at_10pct=bound_10,
        p_value=p_value,
    )
