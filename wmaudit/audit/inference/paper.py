"""Table 1 of "Imagined Memorisation", computed as that paper does."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.attacks.builtin import DIVERGENCE, LOSS, RECONSTRUCTION
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.result import POLICIES, PaperRow
from wmaudit.audit.span import PAPER
from wmaudit.stats import separation
from wmaudit.stats.auc import auc


def table(scores: Columns, member: NDArray[np.bool_]) -> tuple[PaperRow, ...]:
    """`scores` are per window, and their divergence is against training data alone."""
    if member.all() or not member.any():
        return ()
    sides = {
        c._replace(horizon=c.steps(PAPER)): (v[member], v[~member])
        for c, v in scores.items()
    }
    return tuple(_row(sides, horizon) for horizon in PAPER.horizons)


def _row(sides: dict[Column, tuple[NDArray, NDArray]], horizon: int) -> PaperRow:
    rollout = sides.get(Column(RECONSTRUCTION.name, horizon))
    loss = sides.get(Column(LOSS.name, horizon))
    # "Greater" is about the members' distribution function: their scores are lower.
    ks = {
        policy: float(stats.ks_2samp(*sides[column], alternative="greater").pvalue)
        for policy in POLICIES
        if (column := Column(DIVERGENCE.name, horizon, policy)) in sides
    }
    return PaperRow(
        horizon=horizon,
        reconstruction_auc=float(auc(*rollout)) if rollout else None,
        reconstruction_cohens_d=separation.cohens_d(*rollout) if rollout else None,
        loss_auc=float(auc(*loss)) if loss else None,
        loss_tpr_at_1pct_fpr=separation.tpr_at(*loss, 0.01)[0] if loss else None,
        divergence_ks_p=ks,
        divergence_min_ks_p=min(ks.values(), default=None),
    )
