import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from tests.audit import toys
from wmaudit.audit import controls, statistics, verdict
from wmaudit.audit.columns import Column
from wmaudit.audit.features import blind_features
from wmaudit.audit.judgement import judge
from wmaudit.audit.result import BlindControl, Place, Verdict, WindowInfo
from wmaudit.audit.units import Units
from wmaudit.audit.windows import Clip, window_at

PLACE = Place(source="toy", start=0)


def units_of(member, each=1):
    windows = [
        WindowInfo(place=PLACE, unit=unit, member=label)
        for unit, label in enumerate(member)
        for _ in range(each)
    ]
    return Units.of(windows, [True] * len(windows))


def features_of(seed, **options):
    rng = np.random.default_rng(seed)
    episodes = (toys.episode(rng, 50, **options) for _ in range(15))
    clips = (Clip(PLACE, f, a[:-1], np.ones(50, bool)) for f, a in episodes)
    return blind_features([window_at(clip, 0, 0) for clip in clips])


def test_the_blind_classifier_is_scikit_learns_ridge_refitted_without_each_unit():
    member = np.arange(30) < 12
    features = np.random.default_rng(0).normal(size=(30, 6)) + 0.4 * member[:, None]
    ranks = stats.zscore(stats.rankdata(features, axis=0))
    design = np.hstack([ranks, stats.zscore(ranks**2) / 2])
    held_out = cross_val_predict(
        Ridge(alpha=12, fit_intercept=False),
        design,
        member - member.mean(),
        cv=LeaveOneOut(),
    )

    found = controls.blind(features, member, decides=True, seed=0)

    assert found.auc == pytest.approx(roc_auc_score(member, held_out))


@pytest.mark.parametrize(
    ("change", "differs"),
    [
        ({}, False),
        ({"brightness": 30}, True),
        ({"preference": [0.6, 0.1, 0.1, 0.1, 0.1]}, True),
    ],
)
def test_the_blind_control_sees_other_pixels_and_other_policies(change, differs):
    features = np.concatenate([features_of(0), features_of(1, **change)])

    found = controls.blind(features, np.arange(30) < 15, decides=True, seed=0)

    assert (found.p_value < 0.05) == differs


def test_identical_units_cannot_be_told_apart():
    found = controls.blind(np.ones((20, 5)), np.arange(20) < 8, decides=True, seed=0)

    assert (found.auc, found.p_value) == (0.5, 1)


def test_correlated_windows_raise_no_more_false_alarms_than_the_level(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 199)
    rng, units = np.random.default_rng(0), units_of(np.arange(24) < 14, each=5)
    leaks = confounds = 0
    for seed in range(300):
        values = rng.normal(size=(24, 12)).repeat(5, 0) + rng.normal(0, 0.1, (120, 12))
        scores = {Column("loss", horizon): values[:, horizon] for horizon in range(6)}
        found = judge(scores, values[:, 6:], units, by_coin=False, seed=seed)
        leaks += found.p_value < 0.05
        confounds += found.verdict is Verdict.CONFOUNDED

    low, high = stats.binom.interval(0.99, 300, 0.045)  # p < 0.05 is 9 ranks in 200.
    assert low <= leaks <= high and low <= confounds <= high


def test_duplicates_counts_non_member_frames_that_training_saw():
    rng = np.random.default_rng(0)
    trained = toys.clip(rng, 80)
    copied, partly, fresh = (toys.clip(rng, 50, member=False) for _ in range(3))
    copied.frames[:] = trained.frames[:50][::-1]
    partly.frames[:10] = trained.frames[70:]
    clips = [trained, copied, partly, fresh]
    canary = window_at(fresh, 0, 0, canary=True)  # Unique by design, so not counted.

    found = controls.duplicates([*(window_at(c, 0, 0) for c in clips), canary], clips)

    assert (found.windows, found.frames) == pytest.approx((1 / 3, 60 / 150))


@pytest.mark.parametrize(
    ("outsiders", "blind_p", "decides", "p_value", "expected"),
    [
        (9, 0.001, True, 0.001, Verdict.TOO_LITTLE_DATA),
        (10, 0.001, True, 0.001, Verdict.CONFOUNDED),
        (10, 0.001, True, 0.9, Verdict.CONFOUNDED),
        (10, 0.001, False, 0.001, Verdict.LEAK),
        (10, 0.05, True, 0.049, Verdict.LEAK),
        (10, 0.5, True, 0.05, Verdict.NO_LEAK_FOUND),
    ],
)
def test_verdicts_in_order_of_precedence(
    outsiders, blind_p, decides, p_value, expected
):
    units = units_of([True] * 50 + [False] * outsiders, each=3)
    blind = BlindControl(auc=0.7, p_value=blind_p, decides=decides)

    assert verdict.decide(units, blind, p_value) is expected
