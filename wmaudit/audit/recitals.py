"""Windows that a model gives back almost exactly.

A few of them are too few for any permutation test, and still leave no doubt. A recital
is a near-zero error, where repeating the last frame fails and no non-member comes close.
"""

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.columns import PREDICTION, Column, Columns
from wmaudit.audit.features import Description

_NEAR_ZERO = 0.1  # Of the error of repeating the last frame, or of the usual loss.
_STILL = 0.02  # Of the usual motion. Below it, repeating the last frame hardly fails.
_CLOSE = 4  # A non-member within this factor comes close.
_RANGES = 2  # A loss with no known zero must lie this many ranges below the others.
_LOSSES = (Column("loss"), Column("latent"))


def closeness(scores: Columns, described: Description) -> NDArray[np.float64]:
    """For each window, 1 unless an error of its is near zero. It sees no label."""
    everything = np.ones(len(described.changes), bool)
    found = _relative_errors(scores, described, everything)
    return np.min(found, axis=0, initial=1)


def recited(
    scores: Columns,
    described: Description,
    member: NDArray[np.bool_],
    unseen: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Marks the recited windows. `unseen` are those that no training data repeats."""
    found = np.zeros(len(member), bool)
    rivals = unseen & _moving(described.step_baseline)
    if not rivals.any():
        return found
    for errors in _relative_errors(scores, described, rivals):
        found |= errors < min(1, errors[rivals].min() / _CLOSE)
    for losses in (scores[column] for column in _LOSSES if column in scores):
        if spread := np.ptp(losses[rivals]):
            far = losses < losses[unseen].min() - _RANGES * spread
            found |= far & _moving(described.step_baseline)
    return found & member


def _relative_errors(
    scores: Columns, described: Description, usual: NDArray[np.bool_]
) -> list[NDArray[np.float64]]:
    """Of the rollout and of each loss, on a scale where under 1 is near zero."""
    found = [_ratios(scores[PREDICTION], described.rollout_baseline)]
    usual = usual & _moving(described.step_baseline)
    for losses in (scores[column] for column in _LOSSES if column in scores):
        if usual.any() and losses.min() >= 0 and np.median(losses[usual]) > 0:
            # A loss has its own units, so other windows give the scale.
            both = losses, _ratios(losses, described.step_baseline)
            found.append(np.max([each / np.median(each[usual]) for each in both], 0))
    return [each / _NEAR_ZERO for each in found]


def _ratios(errors: NDArray, baseline: NDArray) -> NDArray[np.float64]:
    moving = _moving(baseline)
    return np.where(moving, errors / np.where(moving, baseline, 1), np.inf)


def _moving(baseline: NDArray) -> NDArray[np.bool_]:
    changed = baseline[baseline > 0]
    return baseline > _STILL * (np.median(changed) if len(changed) else 1)
