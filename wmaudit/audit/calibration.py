"""Takes out of a score how hard its window is. Nothing here sees a label."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.result import ATTACKS, MIN_UNITS

_FOLDS = 10
# Carlini et al. find one pooled variance better than each window's own for few models.
_POOLED_WEIGHT = 16

DESCRIPTIONS = {
    "blind": "Each score less what a regression on model-free features expects of it.",
    "reference": "Each score less the mean score of models that never saw the window.",
    "lira": "Each score in standard deviations from those of models that never saw "
    "the window (offline LiRA).",
}


def calibrate(
    raw: Columns,
    references: Sequence[Columns],
    features: NDArray,
    units: NDArray[np.integer],
    seed: int,
) -> Columns:
    """Every calibration of the headline scores that the data allows."""
    calibrated: Columns = {}
    for column in (Column(attack) for attack in ATTACKS if Column(attack) in raw):
        scores, methods = raw[column], {}
        others = np.array([each[column] for each in references if column in each])
        if len(np.unique(units)) >= MIN_UNITS:
            methods["blind"] = by_regression(scores, features, units, seed)
        if len(others) >= 1:
            methods["reference"] = scores - others.mean(0)
        if len(others) >= 2:
            methods["lira"] = offline_lira(scores, others)
        for method, values in methods.items():
            calibrated[column._replace(calibration=method)] = values
    return calibrated


def by_regression(
    scores: NDArray, features: NDArray, units: NDArray[np.integer], seed: int
) -> NDArray[np.float64]:
    """Residuals of a ridge regression that was fitted without the window's own unit."""
    ids, owners = np.unique(units, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(ids)) % _FOLDS
    model = make_pipeline(StandardScaler(), RidgeCV(alphas=np.logspace(-1, 4, 11)))
    target = _logarithm(scores)
    return target - cross_val_predict(
        model, features, target, cv=PredefinedSplit(folds[owners])
    )


def offline_lira(scores: NDArray, references: NDArray) -> NDArray[np.float64]:
    """How far `[W]` scores lie from a normal fit to `[models, W]` references.

    As in Carlini et al. (2022), with each variance shrunk towards the pooled one.
    """
    logs = _logarithm(np.vstack([scores, references]))
    own, degrees = logs[1:].var(0, ddof=1), len(references) - 1
    variance = (degrees * own + _POOLED_WEIGHT * own.mean()) / (
        degrees + _POOLED_WEIGHT
    )
    return (logs[0] - logs[1:].mean(0)) / np.sqrt(np.where(variance > 0, variance, 1))


def _logarithm(scores: NDArray) -> NDArray[np.float64]:
    """Nearer normal. A loss may hold any constant, so its zero is estimated."""
    above = scores - scores.min()
    return np.log(above + (np.median(above) / 2 or above.max() or 1))
