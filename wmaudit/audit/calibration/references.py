"""Calibration by other models, whose training owed nothing to this one's coin."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.columns import Columns
from wmaudit.audit.calibration.base import Calibration, Given, logarithm

# Carlini et al. find one pooled variance better than each window's own for few models.
_POOLED_WEIGHT = 16


def levelled(scores: NDArray, standing: NDArray[np.integer]) -> NDArray[np.float64]:
    """A reference's `[W]` scores, less the typical effect of what it knew of each window.

    This makes LiRA online, with one gap between seen and unseen for all windows.
    """
    offsets = np.zeros(len(scores))
    for kind in np.unique(standing):
        offsets[standing == kind] = np.median(scores[standing == kind]) - np.median(
            scores
        )
    return scores - offsets


def offline_lira(scores: NDArray, references: NDArray) -> NDArray[np.float64]:
    """How far `[W]` scores lie from a normal fit to `[models, W]` references.

    As in Carlini et al. (2022), with each variance shrunk towards the pooled one.
    """
    logs = logarithm(np.vstack([scores, references]))
    own, degrees = logs[1:].var(0, ddof=1), len(references) - 1
    variance = (degrees * own + _POOLED_WEIGHT * own.mean()) / (
        degrees + _POOLED_WEIGHT
    )
    return (logs[0] - logs[1:].mean(0)) / np.sqrt(np.where(variance > 0, variance, 1))


def _against(
    fewest: int, compare: Callable[..., NDArray]
) -> Callable[[Given], Columns]:
    def calibrate(given: Given) -> Columns:
        calibrated = {}
        for column, scores in given.headlines.items():
            others = [each[column] for each in given.references if column in each]
            if len(others) >= fewest:
                calibrated[column] = compare(scores, np.array(others))
        return calibrated

    return calibrate


REFERENCE = Calibration(
    "reference",
    "Calibrated on reference runs",
    "Each score less the mean score of other models.",
    _against(1, lambda scores, others: scores - others.mean(0)),
    uses_references=True,
)
LIRA = Calibration(
    "lira",
    "LiRA",
    "Each score in standard deviations from those of other models (LiRA).",
    _against(2, offline_lira),
    uses_references=True,
)
