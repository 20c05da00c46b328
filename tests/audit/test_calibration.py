import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from wmaudit.audit.attacks.columns import Column
from wmaudit.audit.calibration import blind
from wmaudit.audit.calibration.base import Given
from wmaudit.audit.calibration.builtin import calibrate
from wmaudit.audit.calibration.references import offline_lira
from wmaudit.stats import separation

LOSS = Column("loss")


def windows_of_varied_hardness(count=300):
    """Features, the score that they imply, labels, and scores with a small leak."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, 12))
    hardness = np.exp(features[:, :4].sum(1) / 6)
    member = rng.random(count) < 0.6
    scores = hardness * np.exp(rng.normal(0, 0.03, count) - 0.1 * member)
    return features, hardness, member, scores


def test_each_calibration_more_than_doubles_the_raw_tpr():
    features, hardness, member, scores = windows_of_varied_hardness()
    rng = np.random.default_rng(1)
    references = [{LOSS: hardness * rng.lognormal(0, 0.03, 300)} for _ in range(4)]

    found = calibrated({LOSS: scores}, references, features, np.arange(300), 0)

    def tpr(values):
        return separation.tpr_at(values[member], values[~member], 0.1)[0]

    assert [column.calibration for column in found] == ["blind", "reference", "lira"]
    assert all(tpr(values) > 2 * tpr(scores) for values in found.values())


def test_a_constant_in_a_loss_changes_no_calibrated_score():
    features, hardness, _, scores = windows_of_varied_hardness(40)

    def with_added(constant):
        others = [{LOSS: constant + hardness**power} for power in (0.9, 1.1)]
        raw = {LOSS: constant + scores}
        return calibrated(raw, others, features, np.arange(40), seed=0)

    for plain, offset in zip(
        with_added(0).values(), with_added(-7).values(), strict=True
    ):
        np.testing.assert_allclose(plain, offset, atol=1e-6)


def test_regression_cannot_explain_a_unit_by_its_own_windows():
    rng = np.random.default_rng(0)
    units = np.arange(30).repeat(6)
    features, scores = np.eye(30)[units], rng.uniform(1, 2, 30)[units]

    (residuals,) = blind.by_regression(scores[None], features, units, seed=0)

    assert stats.spearmanr(residuals, scores).statistic > 0.9


def test_lira_is_standard_normal_on_windows_that_no_model_saw():
    rng = np.random.default_rng(0)
    target, *references = rng.uniform(1, 2, 2000) * rng.lognormal(0, 0.02, (33, 2000))

    z = offline_lira(target, np.array(references))

    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.08)


def test_constant_scores_stay_tied():
    features = np.random.default_rng(0).normal(size=(20, 3))
    same = {LOSS: np.full(20, 0.3)}

    found = calibrated(same, [same] * 3, features, np.arange(20), seed=0)

    assert [np.ptp(values) for values in found.values()] == [0, 0, 0]


@pytest.mark.parametrize("width", [3, 40])  # Narrower than a fold, and wider.
def test_held_out_residuals_are_those_of_refitting_without_each_fold(width):
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=(30, width)), rng.normal(size=(30, 2))
    folds = rng.integers(4, size=30)

    found = blind.held_out_residuals(design, targets, folds)

    for penalty, residuals in zip(blind.PENALTIES, found, strict=True):
        ridge = Ridge(penalty)
        expected = cross_val_predict(ridge, design, targets, cv=PredefinedSplit(folds))
        np.testing.assert_allclose(residuals, targets - expected, atol=1e-7)


def calibrated(raw, references, features, units, seed):
    return calibrate(Given(raw, ["divergence"], references, features, units, seed))
