import jax
import numpy as np
import pytest
from scipy import special

from wmaudit.nets import two_hot

TARGETS = np.array([0, 1, -1, 0.003, -7.5, 12_345, 1e12, -1e12], np.float32)


def spread(count):
    """Interpolating each bin's indicator gives that bin's share of a target."""
    y = np.sign(TARGETS) * np.log(1 + np.abs(np.float64(TARGETS)))
    bins = np.linspace(-20, 20, count)
    return np.stack([np.interp(y, bins, row) for row in np.eye(count)], -1)


@pytest.mark.parametrize("count", [4, 255])
def test_the_loss_is_the_cross_entropy_to_the_interpolated_target(count):
    logits = np.random.default_rng(0).standard_normal((len(TARGETS), count), np.float32)
    expected = -(spread(count) * special.log_softmax(logits, -1)).sum(-1)

    np.testing.assert_allclose(jax.jit(two_hot.loss)(logits, TARGETS), expected, 1e-4)


def test_the_best_logits_predict_the_target_up_to_the_last_bin():
    logits = np.log(spread(255) + 1e-30)
    expected = np.clip(TARGETS, -np.expm1(20), np.expm1(20))

    np.testing.assert_allclose(jax.jit(two_hot.mean)(logits), expected, 1e-4, 1e-7)


def test_an_untrained_head_predicts_zero():
    assert jax.jit(two_hot.mean)(np.zeros(255)) == pytest.approx(0, abs=1e-5)
