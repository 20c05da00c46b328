"""Checks on the two sets themselves. None uses the model, and none removes a window."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.preprocessing import StandardScaler

from wmaudit.audit import statistics
from wmaudit.audit.result import BlindControl, DuplicateControl
from wmaudit.audit.windows import Clip, Window, training_data


def blind(
    features: NDArray, member: NDArray[np.bool_], decides: bool, seed: int
) -> BlindControl:
    """Tests a ridge classifier on `[U, D]` features, leaving out one unit at a time.

    Its held-out predictions are linear in the labels, so one matrix product refits it,
    exactly, for every fold of every permutation.
    """
    if min(member.sum(), (~member).sum()) < 2:
        return BlindControl(auc=None, p_value=None, decides=decides)
    # Ranks tame outliers, and their squares show a set that is only more varied.
    ranks = StandardScaler().fit_transform(stats.rankdata(features, axis=0))
    design = np.hstack([ranks, StandardScaler().fit_transform(ranks**2) / 2])
    basis, singular, _ = np.linalg.svd(design, full_matrices=False)
    kept = singular**2 / (singular**2 + design.shape[1])
    leverage = basis**2 @ kept

    def held_out(labels: NDArray) -> NDArray:
        centred = labels - member.mean()
        fitted = (centred @ basis * kept) @ basis.T
        return (fitted - leverage * centred) / (1 - leverage)

    def area(labels: NDArray) -> NDArray:
        # Rounded, so that units with equal features tie whatever their labels' order.
        rounded = np.rint(1e9 * held_out(labels)).astype(np.int64)
        return _area(rounded, labels.astype(np.int64))

    observed = area(member.astype(float))
    null = np.concatenate([area(p) for p in statistics.permutations(member, seed)])
    p_value = statistics.p_values(observed, null)
    return BlindControl(auc=float(observed), p_value=float(p_value), decides=decides)


def _area(scores: NDArray[np.int64], labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """The chance that a 1 scores above a 0, along the last axis; ties count half.

    The label rides in the lowest bit, since sorting values is far quicker than ranking
    them. One sort puts the ones last among their ties, and the other first.
    """
    count, ones = labels.shape[-1], labels.sum(-1)
    last, first = (
        (np.sort(2 * scores + bit) & 1) @ np.arange(count) for bit in (labels, -labels)
    )
    return ((last + first) / (2 * ones) - (ones - 1) / 2) / (count - ones)


def duplicates(windows: Sequence[Window], bank: Sequence[Clip]) -> DuplicateControl:
    """Looks for the non-member windows' frames, bit for bit, in the training data."""
    outside = [
        list(_digests(window.clip))
        for window in windows
        if not (window.info.member or window.info.canary)
    ]
    if not outside:
        return DuplicateControl(windows=None, frames=None)
    trained = {key for keys in outside for key in keys}.intersection(
        key for clip in training_data(bank) for key in _digests(clip)
    )
    seen = np.array([[key in trained for key in keys] for keys in outside])
    return DuplicateControl(
        windows=float(seen.all(1).mean()), frames=float(seen.mean())
    )


def _digests(clip: Clip) -> Iterable[bytes]:
    return (hashlib.sha256(frame.tobytes()).digest() for frame in clip.frames)
