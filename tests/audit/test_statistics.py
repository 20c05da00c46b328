import itertools

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_curve

from wmaudit.audit.attacks.columns import Column
from wmaudit.audit.inference import paper
from wmaudit.audit.inference.figures import figures as figures_of
from wmaudit.audit.result import POLICIES, Figures
from wmaudit.stats import auc, separation


@pytest.mark.parametrize("levels", [2, 5, 1000])  # Few levels force ties.
def test_auc_and_tpr_follow_their_definitions(levels):
    rng = np.random.default_rng(0)
    members = rng.integers(levels, size=40)
    outsiders = rng.integers(levels, size=130) + levels // 5
    wins = [(m < o) + (m == o) / 2 for m, o in itertools.product(members, outsiders)]
    labels, scores = np.arange(170) < 40, -np.concatenate([members, outsiders])
    fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)

    figures = figures_of(members, outsiders, seed=0)

    assert figures.auc == pytest.approx(np.mean(wins))
    assert figures.tpr_at_1pct_fpr == pytest.approx(tpr[fpr <= 0.01].max())
    assert figures.tpr_at_10pct_fpr == pytest.approx(tpr[fpr <= 0.1].max())


def test_cohens_d_is_negative_when_members_score_lower():
    members, outsiders = np.array([0.0, 2]), np.array([1.0, 3, 5])  # Variances 2, 4.

    assert separation.cohens_d(members, outsiders) == pytest.approx(-2 / 3**0.5)


@pytest.mark.parametrize(("units", "allowed"), [(20, 0), (99, 0), (200, 2), (700, 7)])
def test_the_fpr_bound_is_clopper_and_pearsons(units, allowed):
    expected = stats.binomtest(allowed, units, alternative="less").proportion_ci(0.95)

    _, bound = separation.tpr_at(np.zeros(3), np.arange(units), 0.01)

    assert bound == pytest.approx(expected.high)


def test_what_cannot_be_computed_is_none():
    assert figures_of(np.ones(5), np.ones(0), seed=0) == Figures()
    lone = figures_of(np.arange(5.0), np.ones(1), seed=0)
    assert (lone.auc, lone.auc_interval, lone.cohens_d) == (0.3, None, None)
    tied = figures_of(np.full(7, 0.1), np.full(9, 0.1), seed=0)
    assert (tied.auc, tied.cohens_d, tied.tpr_at_10pct_fpr) == (0.5, None, 0)


def test_the_interval_is_as_wide_as_the_aucs_spread_over_fresh_samples():
    rng = np.random.default_rng(0)
    members, outsiders = rng.normal(-1, size=(500, 150)), rng.normal(size=(500, 60))

    low, high = figures_of(members[0], outsiders[0], seed=0).auc_interval

    spread = auc.auc(members, outsiders).std()
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.2)


@pytest.mark.parametrize("sizes", [(60, 25), (25, 60)])
def test_the_interval_holds_a_plain_bootstraps_despite_ties(sizes, monkeypatch):
    monkeypatch.setattr(auc, "RESAMPLES", 200)
    monkeypatch.setattr(auc, "_true_auc", lambda area, *_: area)  # No widening.
    rng = np.random.default_rng(0)
    members, outsiders = (rng.normal(size=size).round(1) for size in sizes)
    expected = stats.bootstrap(
        (members, outsiders),
        lambda m, o: np.mean(np.sign(o - m[:, None]) + 1) / 2,
        n_resamples=200,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval

    found = figures_of(members, outsiders, seed=0).auc_interval

    assert found == pytest.approx(tuple(expected))


@pytest.mark.parametrize("area", [0.03, 0.5, 0.97])
def test_the_interval_covers_the_true_auc_with_few_units(area, monkeypatch):
    monkeypatch.setattr(auc, "RESAMPLES", 200)
    rng, gap = np.random.default_rng(0), 2**0.5 * stats.norm.ppf(area)

    intervals = [
        figures_of(rng.normal(-gap, size=10), rng.normal(size=10), 0).auc_interval
        for _ in range(150)
    ]

    assert np.mean([low <= area <= high for low, high in intervals]) > 0.9


@pytest.mark.parametrize(("members", "outsiders"), [(10, 10), (30, 20), (700, 80)])
def test_the_stated_auc_is_detected_as_often_as_stated(members, outsiders):
    critical, rng = 2.4, np.random.default_rng(0)

    area = auc.detectable_auc(members, outsiders, critical)

    gap = 2**0.5 * stats.norm.ppf(area)
    test = stats.mannwhitneyu(
        rng.normal(-gap, size=(1000, members)),
        rng.normal(size=(1000, outsiders)),
        alternative="less",
        method="asymptotic",
        use_continuity=False,
        axis=1,
    )
    found = np.mean(test.pvalue < stats.norm.sf(critical))
    assert found == pytest.approx(auc.POWER, abs=0.04)


def test_no_auc_is_detectable_where_even_a_perfect_one_would_not_pass():
    assert auc.detectable_auc(2, 2, critical=2.4) is None


def test_the_papers_ks_test_fires_only_when_members_score_lower():
    member = np.arange(20) < 10
    rising = np.arange(20.0)
    scores = dict(
        zip(
            (Column("divergence", policy=policy) for policy in POLICIES),
            (rising, -rising, np.ones(20)),
            strict=True,
        )
    )

    row = paper.table(scores, member)[-1]

    one_order_in_all = 1 / 184_756  # 20 choose 10.
    assert list(row.divergence_ks_p.values()) == pytest.approx([one_order_in_all, 1, 1])
    assert row.loss_auc is None
