"""Windows that a model gives back almost exactly, in whole or in part.

A few of them are too few for any permutation test, and still leave little doubt. A
recital is a run of steps with a near-zero error, where repeating the last frame fails
and no non-member comes close.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.attacks.columns import PREDICTION
from wmaudit.audit.inference.features import Description
from wmaudit.audit.span import PAPER, Span
from wmaudit.data.ledger import MIN_UNITS

StepErrors = Mapping[str, NDArray[np.float64]]  # By attack, `[W, steps]` errors.

_NEAR_ZERO = 0.1  # Of the usual error.
_FLAT = 0.01  # Of a loss's usual rise within a window.
_ROUNDING = 1e-7
_STILL = 0.02  # Of the usual motion. Below it, repeating the last frame hardly fails.
_MOVING = 1 / 3  # The share of a run's steps that must move.
_CLOSE = 4  # A non-member within this factor comes close.
# A good simulator is exact until the next surprise, and some member's run is always the
# longest. So a non-member comes close with a run that is this many times shorter.
_SHORTER = 3
_OUTNUMBERED = 0.01  # The p-value at which a few such non-members no longer matter.
_RANGES = 2  # A loss with no known zero must lie this many ranges below the others.


class _Errors(NamedTuple):
    """`[W, steps]` errors, and those of repeating the last frame, on a common scale."""

    model: NDArray[np.float64]  # 1 is near zero.
    baseline: NDArray[np.float64]  # So is a ratio of 1 to this.
    moving: NDArray[np.bool_]

    def best(self, length: int) -> NDArray[np.float64]:
        """Of each window's best run of so many steps. Under 1 is near zero."""
        model, baseline, moving = (
            sliding_window_view(each, length, axis=1).mean(-1) for each in self
        )
        counts = np.asarray(moving, float) >= _MOVING
        ratio = model / np.where(counts, baseline, 1)
        return np.where(counts, np.maximum(model, ratio), np.inf).min(1)


def closeness(steps: StepErrors, described: Description) -> NDArray[np.float64]:
    """For each window, 1 unless a run of it is near zero. It sees no label."""
    everything = np.ones(len(described.changes), bool)
    found = [
        each.best(_lengths(described)[0])
        for each in _scaled(steps, described, everything)
    ]
    return np.min([everything, *found], axis=0).astype(np.float64)


def recited(
    steps: StepErrors,
    described: Description,
    units: NDArray[np.integer],
    member: NDArray[np.bool_],
    unseen: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Marks the recited windows. `unseen` are those that no training data repeats."""
    found = np.zeros(len(member), bool)
    if not unseen.any():
        return found
    for errors in _scaled(steps, described, unseen):
        for length in _lengths(described):
            own, rivals = errors.best(length), errors.best(max(1, length // _SHORTER))
            near = member & (own < 1)
            found |= near & (_CLOSE * own < rivals[unseen].min())
            close = unseen & (rivals <= _CLOSE * own[near].max(initial=0))
            m, n, hits, misses = (
                len(set(units[rows])) for rows in (member, unseen, near, close)
            )
            if stats.hypergeom.sf(hits - 1, m + n, m, hits + misses) < _OUTNUMBERED:
                found |= near
    moving = _moving(described.step_baseline).mean(1) >= _MOVING
    for attack, each in steps.items():
        if attack != PREDICTION and not (far := _far_below(each.mean(1)))[unseen].any():
            found |= far & member & moving
    return found


def _lengths(described: Description) -> list[int]:
    """Of the runs that are tried. Only a whole rollout may be shorter than the paper's."""
    *parts, whole = Span(horizon=described.rollout_baseline.shape[1]).horizons
    return [*(length for length in parts if length >= PAPER.horizons[0]), whole]


def _far_below(losses: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Marks those under a gap that dwarfs the range of all the rest, if there is one."""
    rising = np.sort(losses)
    gaps, ranges = np.diff(rising), rising[-1] - rising[1:]
    wide = (gaps > _RANGES * ranges) & (ranges > 0)
    wide[-MIN_UNITS:] = False  # Too few are left to have a range.
    return losses <= rising[:-1][wide].max(initial=-np.inf)


def _scaled(
    steps: StepErrors, described: Description, usual: NDArray[np.bool_]
) -> Iterator[_Errors]:
    """A loss has its own units, so the `usual` windows give the scale."""
    for attack, errors in steps.items():
        rollout = attack == PREDICTION
        baseline = described.rollout_baseline if rollout else described.step_baseline
        moving = _moving(baseline)
        rows = usual & (moving.mean(1) >= _MOVING)
        if not rows.any():
            continue
        own, motion = errors[rows].mean(1), baseline[rows].mean(1)
        readings = [(errors, own, _NEAR_ZERO)] * bool(errors.min() >= 0)
        if not rollout:
            # A loss may hold a constant, and is then flat at its least where it is exact.
            readings.append((errors - errors.min(), own - errors[rows].min(1), _FLAT))
        for above, means, near in readings:
            size, ratio = np.median(means), np.median(means / motion)
            if size > _ROUNDING * np.abs(own).max():
                # A rollout is in the baseline's own units, and must beat that too.
                ratio = min(ratio, 1) if rollout else ratio
                yield _Errors(above / (near * size), baseline * ratio / size, moving)


def _moving(baseline: NDArray) -> NDArray[np.bool_]:
    changed = baseline[baseline > 0]
    return baseline > _STILL * (np.median(changed) if len(changed) else 1)
