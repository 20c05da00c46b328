import dataclasses

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from tests.audit import toys
from wmaudit.audit.inference import controls, features
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.windows import Clip, window_at
from wmaudit.audit.result import Place, WindowInfo
from wmaudit.audit.span import PAPER
from wmaudit.core.specs import Discrete
from wmaudit.stats import permutation

PLACE = Place(source="toy", start=0)


def units_of(member):
    windows = [
        WindowInfo(place=PLACE, unit=unit, member=label)
        for unit, label in enumerate(member)
    ]
    return Units.tested(windows)


def blind(table, member):
    """With no named cause that varies."""
    described = features.Description(table, None, None, None, None)
    found = features.Features(described, {"length": np.ones((len(table), 1))})
    return controls.blind(found, units_of(member), decides=True, seed=0)


def windows_of(seed, late=False, length=50, **options):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        frames, actions = toys.episode(rng, 51, **options)
        clip = Clip(PLACE, frames[1:], actions[1 - late :][:49], np.ones(50, bool))
        yield dataclasses.replace(
            window_at(clip, 0, PAPER, 0), lengths=(length, length)
        )


def test_the_blind_classifier_is_scikit_learns_ridge_refitted_without_each_unit():
    member = np.arange(30) < 12
    table = np.random.default_rng(0).normal(size=(30, 6)) + 0.4 * member[:, None]
    ranks = stats.zscore(stats.rankdata(table, axis=0))
    design = np.hstack([ranks, stats.zscore(ranks**2) / 2])
    held_out = cross_val_predict(
        Ridge(
            alpha=14,  # The number of columns, two constant ones among them.
            fit_intercept=False,
        ),
        design,
        member - member.mean(),
        cv=LeaveOneOut(),
    )

    found = blind(table, member)

    assert found.auc == pytest.approx(roc_auc_score(member, held_out))


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        ({}, None),
        ({"brightness": 30}, "pixels and actions"),
        ({"preference": [0.4, 0.3, 0.1, 0.1, 0.1]}, "pixels and actions"),
        ({"length": 51}, "length"),
        ({"late": True}, "action timing"),
    ],
)
def test_the_blind_control_sees_all_that_can_move_a_score(change, sign):
    windows = [*windows_of(0), *windows_of(1, **change)]
    found = features.features_of(
        windows, [features.describe(w, Discrete(toys.ACTIONS)) for w in windows]
    )

    control = controls.blind(found, units_of(np.arange(30) < 15), True, seed=0)

    assert (control.sign, control.p_value < 0.05) == (sign, sign is not None)


def test_within_strata_chance_is_still_an_auc_of_a_half():
    windows = [
        WindowInfo(place=PLACE, unit=n, member=n % 5 < 3, stratum=n // 5)
        for n in range(45)
    ]
    areas = []
    for table in np.random.default_rng(0).normal(size=(12, 45, 60)):
        described = features.Description(table, None, None, None, None)
        found = features.Features(described, {"length": np.ones((45, 1))})
        areas.append(controls.blind(found, Units.tested(windows), True, 0).auc)

    assert np.mean(areas) == pytest.approx(0.5, abs=0.07)


def test_identical_units_cannot_be_told_apart():
    found = blind(np.ones((20, 5)), np.arange(20) < 8)

    assert (found.auc, found.p_value) == (0.5, 1)


def test_the_blind_control_keeps_its_level(monkeypatch):
    monkeypatch.setattr(permutation, "PERMUTATIONS", 199)
    rng, units = np.random.default_rng(0), units_of(np.arange(24) < 14)
    alarms = 0
    for seed in range(300):
        table, cause = rng.normal(size=(2, 24, 3))
        described = features.Description(table, None, None, None, None)
        found = features.Features(described, {"length": cause})
        alarms += controls.blind(found, units, True, seed).p_value < 0.05

    low, high = stats.binom.interval(0.99, 300, 0.045)  # p < 0.05 is 9 ranks in 200.
    assert low <= alarms <= high


def test_duplicates_counts_non_member_frames_that_training_saw():
    rng = np.random.default_rng(0)
    trained = toys.clip(rng, 80)
    copied, partly, fresh = (toys.clip(rng, 50, member=False) for _ in range(3))
    copied.frames[:] = trained.frames[:50][::-1]
    partly.frames[:10] = trained.frames[70:]
    in_order = dataclasses.replace(trained.cut(7, 57), member=fresh.member)
    clips = [trained, copied, partly, fresh, in_order]
    canary = window_at(
        fresh, 0, PAPER, 0, canary=True
    )  # Unique by design, so not counted.

    found = controls.duplicates(
        [*(window_at(c, 0, PAPER, 0) for c in clips), canary], clips
    )

    shares = found.control.windows, found.control.frames
    assert shares == pytest.approx((2 / 4, 110 / 200))
    assert np.flatnonzero(found.repeated).tolist() == [4]
