"""Takes out of a score how hard its window is. Nothing here sees a label."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.result import ATTACKS
from wmaudit.audit.ridge import components
from wmaudit.data.ledger import MIN_UNITS

PENALTIES = np.logspace(-3, 2, 11)
_FOLDS = 10
_LANDMARKS = 400  # They stand in for all windows, so that time grows linearly.
_KERNEL_SHARPNESS = 0.2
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
    headlines = [Column(attack) for attack in ATTACKS if Column(attack) in raw]
    calibrated: Columns = {}
    if len(np.unique(units)) >= MIN_UNITS:
        # Divergence scores only some of the windows, so it has a regression of its own.
        searched = [column for column in headlines if column.attack == "divergence"]
        rest = [column for column in headlines if column not in searched]
        for columns in filter(None, (rest, searched)):
            scores = np.stack([raw[column] for column in columns])
            rows = ~np.isnan(scores[0])
            scores[:, rows] = by_regression(
                scores[:, rows], features[rows], units[rows], seed
            )
            for column, values in zip(columns, scores, strict=True):
                calibrated[column._replace(calibration="blind")] = values
    for column in headlines:
        others = np.array([each[column] for each in references if column in each])
        if len(others) >= 1:
            difference = raw[column] - others.mean(0)
            calibrated[column._replace(calibration="reference")] = difference
        if len(others) >= 2:
            deviation = offline_lira(raw[column], others)
            calibrated[column._replace(calibration="lira")] = deviation
    return calibrated


def by_regression(
    scores: NDArray, features: NDArray, units: NDArray[np.integer], seed: int
) -> NDArray[np.float64]:
    """Residuals of `[attacks, W]` log scores, after a kernel ridge regression.

    Each window's prediction comes from a fit that left its whole unit out. Each
    attack takes the penalty under which those predictions are best.
    """
    rng = np.random.default_rng(seed)
    ids, owners = np.unique(units, return_inverse=True)
    folds = (rng.permutation(len(ids)) % _FOLDS)[owners]
    kernel = Nystroem(
        gamma=_KERNEL_SHARPNESS / features.shape[1],
        n_components=min(_LANDMARKS, len(features)),
        random_state=rng.integers(2**31),
    )
    design = make_pipeline(StandardScaler(), kernel).fit_transform(features)
    targets = np.stack([_logarithm(each) for each in scores], axis=1)
    residuals = held_out_residuals(design, targets, folds)
    best = np.square(residuals).sum(1).argmin(0)
    return residuals[best, :, np.arange(len(scores))]


def held_out_residuals(
    design: NDArray, targets: NDArray, folds: NDArray[np.integer]
) -> NDArray[np.float64]:
    """`[PENALTIES, W, targets]` residuals of ridge fits that leave out each fold.

    With H a fold's block of the hat matrix, they are (I - H)⁻¹ times those of the whole
    fit, so one factorisation serves every fold and penalty.
    """
    basis, squares = components(design - design.mean(0))
    kept = squares / (squares + PENALTIES[:, None])
    # The intercept is one more direction, and has no penalty.
    basis = np.c_[basis, np.full(len(basis), len(basis) ** -0.5)]
    kept = np.c_[kept, np.ones(len(kept))][:, None]
    residuals = targets - basis @ (kept.swapaxes(1, 2) * (basis.T @ targets))
    for fold in np.unique(folds):
        rows = folds == fold
        # H acts only within the span of the fold's rows, which may be the smaller.
        span, within = np.linalg.qr(basis[rows])
        part = span.T @ residuals[:, rows]
        rest = np.eye(len(within)) - (within * kept) @ within.T
        residuals[:, rows] += span @ (np.linalg.solve(rest, part) - part)
    return residuals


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
    return np.log1p(above / (np.median(above) / 2 or above.max() or 1))
