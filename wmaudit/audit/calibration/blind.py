"""Calibration by a regression on features that need no model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from wmaudit.audit.attacks.columns import Columns
from wmaudit.audit.calibration.base import Calibration, Given, logarithm
from wmaudit.data.ledger import MIN_UNITS
from wmaudit.stats.ridge import components

PENALTIES = np.logspace(-3, 2, 11)
_FOLDS = 10
_LANDMARKS = 400  # They stand in for all windows, so that time grows linearly.
_KERNEL_SHARPNESS = 0.2
_LINEAR = 0.3  # The spread of a linear predictor, beside the kernel's features.


def _calibrate(given: Given) -> Columns:
    if len(np.unique(given.units)) < MIN_UNITS:
        return {}
    # An attack that searches scores only some windows, so it has a regression of its own.
    searched = [c for c in given.headlines if c.attack in given.searching]
    rest = [column for column in given.headlines if column not in searched]
    calibrated: Columns = {}
    for columns in filter(None, (rest, searched)):
        scores = np.stack([given.headlines[column] for column in columns])
        rows = ~np.isnan(scores[0])
        scores[:, rows] = by_regression(
            scores[:, rows], given.features[rows], given.units[rows], given.seed
        )
        calibrated |= zip(columns, scores, strict=True)
    return calibrated


BLIND = Calibration(
    "blind",
    "Calibrated on model-free features",
    "Each score less what a regression on model-free features expects of it.",
    _calibrate,
)


def by_regression(
    scores: NDArray,
    features: NDArray,
    units: NDArray[np.integer],
    seed: int,
    linear: Sequence[NDArray] = (),
) -> NDArray[np.float64]:
    """Residuals of `[attacks, W]` log scores, after a kernel ridge regression.

    Each window's prediction comes from a fit that left its whole unit out. Each
    attack takes the penalty under which those predictions are best. The `linear`
    predictors, each `[W]`, join the regression outside its kernel.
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
    design = np.column_stack([design, *(_LINEAR * scale(each) for each in linear)])
    targets = np.stack([logarithm(each) for each in scores], axis=1)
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
