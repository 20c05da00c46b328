"""Checks on the two sets themselves. None uses the model, and none removes a window."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.inference.features import Features
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.windows import Clip, Window, training_data
from wmaudit.audit.result import BlindControl, DuplicateControl
from wmaudit.data import digests
from wmaudit.stats.auc import auc_of_labels
from wmaudit.stats.estimates import LEVEL
from wmaudit.stats.permutation import Combination, Labels, rank_weights
from wmaudit.stats.ridge import components

_CLASSIFIER_SHARE = 0.6  # Of the control's level. The named causes share the rest.


def blind(features: Features, units: Units, decides: bool, seed: int) -> BlindControl:
    """Tests a classifier on all the features, and each named cause in either direction.

    One feature among so many is lost on the classifier, though it can move a score.
    """
    if units.fewest < 2:
        return BlindControl(auc=None, p_value=None, sign=None, decides=decides)
    labels, causes = units.labels, features.causes
    area = _classifier(units.means(features.table), labels)
    weights = [rank_weights(units.means(each), labels) for each in causes.values()]
    areas, sums = [], []
    for rows in labels.shuffles(seed):
        areas.append(area(rows)[:, None])
        sums.append(np.stack([np.abs(rows @ w).max(1) for w in weights], axis=1))
    families = [np.concatenate(areas), np.concatenate(sums)]
    test = Combination(families, (_CLASSIFIER_SHARE, 1 - _CLASSIFIER_SHARE))
    (general,), named = test.observed()
    # A cause that has a name is of more use to the reader.
    sign = list(causes)[named.argmin()] if named.min() < LEVEL else "pixels and actions"
    p_value = float(min(general, *named))
    auc = float(areas[0].item())
    if len(labels.sizes) > 1:
        # Centring within strata lifts the AUC of shuffled labels too, so that is removed.
        auc = float(np.clip(auc - families[0][1:].mean() + 0.5, 0, 1))
    return BlindControl(
        auc=auc,
        p_value=p_value,
        sign=sign if p_value < LEVEL else None,
        decides=decides,
    )


def _classifier(features: NDArray, labels: Labels) -> Callable[[NDArray], NDArray]:
    """From rows of labels to the AUC of a ridge classifier that leaves out each unit.

    Its held-out predictions are linear in the labels, so one matrix product refits it,
    exactly, for every fold of every permutation.
    """

    def standardised(columns: NDArray) -> NDArray:
        centred = labels.centred(columns)
        spread = centred.std(0)
        return centred / np.where(spread > 1e-9, spread, np.inf)

    # Ranks tame outliers, and their squares show a set that is only more varied.
    ranks = standardised(stats.rankdata(features, axis=0))
    design = np.hstack([ranks, standardised(ranks**2) / 2])
    basis, squares = components(design)
    kept = squares / (squares + design.shape[1])
    leverage = basis**2 @ kept
    expected = (labels.members / labels.sizes)[labels.stratum]

    def area(rows: NDArray) -> NDArray:
        centred = rows - expected
        fitted = (centred @ basis * kept) @ basis.T
        held_out = (fitted - leverage * centred) / (1 - leverage)
        # Rounded, so that units with equal features tie whatever their labels' order.
        return auc_of_labels(
            np.rint(1e9 * held_out).astype(np.int64), rows.astype(np.int64)
        )

    return area


class Duplicates(NamedTuple):
    control: DuplicateControl
    repeated: NDArray[np.bool_]  # [W]: non-members that are training data, in order.


def duplicates(windows: Sequence[Window], bank: Sequence[Clip]) -> Duplicates:
    """Looks for the non-member windows' frames, bit for bit, in the training data."""
    repeated = np.zeros(len(windows), bool)
    rows = [n for n, w in enumerate(windows) if not (w.info.member or w.info.canary)]
    if not rows:
        return Duplicates(DuplicateControl(windows=None, frames=None), repeated)
    outside = np.stack([digests.of_frames(windows[row].clip.frames) for row in rows])
    trained = [outside[0, :0]]  # So that there is something to join.
    trained += [digests.of_frames(clip.frames) for clip in training_data(bank)]
    seen = np.isin(outside, np.concatenate(trained))
    theirs, ours = (
        np.concatenate([digests.of_sequences(each, outside.shape[1]) for each in side])
        for side in (outside, trained)
    )
    repeated[rows] = np.isin(theirs, ours)
    shares = float(seen.all(1).mean()), float(seen.mean())
    return Duplicates(DuplicateControl(windows=shares[0], frames=shares[1]), repeated)
