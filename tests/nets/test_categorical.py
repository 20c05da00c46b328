import jax
import numpy as np
import pytest
from scipy import special, stats

from wmaudit.nets import categorical

# The last class is all but impossible without the uniform share.
LOGITS = np.array([2.0, 0.5, 0.0, -1.0, -60.0], np.float32)


def mixture(logits, mix):
    return (1 - mix) * special.softmax(np.float64(logits), -1) + mix / logits.shape[-1]


@pytest.mark.parametrize("mix", [0.0, 0.01, 0.5])
def test_draws_are_independent_and_follow_the_mixture(mix):
    count = 100_000

    @jax.jit
    def draw(key):
        return categorical.sample(
            LOGITS, categorical.noise(key, (count, 2, 5), mix), mix
        )

    one, other = np.asarray(draw(jax.random.key(0))).swapaxes(0, 1)

    p = mixture(LOGITS, mix)
    for counts, chance in [(one.sum(0), p), (one.T @ other, np.outer(p, p))]:
        low, high = stats.binom.interval(1 - 1e-5, count, chance)
        assert ((low <= counts) & (counts <= high)).all()


def test_a_draw_has_the_gradient_of_the_probabilities():
    noise = np.array([0, 9, 0, 0, 0], np.float32)
    nudges = 1e-5 * np.eye(5)
    slopes = (mixture(LOGITS + nudges, 0.2) - mixture(LOGITS - nudges, 0.2)) / 2e-5

    def draw(logits):
        return (categorical.sample(logits, noise, 0.2),) * 2

    jacobian, drawn = jax.jit(jax.jacrev(draw, has_aux=True))(LOGITS)

    assert drawn.tolist() == [0, 1, 0, 0, 0]
    np.testing.assert_allclose(jacobian, slopes.T, atol=1e-6)


@pytest.mark.parametrize("mix", [0.0, 0.01])
def test_entropy_and_kl_are_scipys(mix):
    logits = 3 * np.random.default_rng(0).standard_normal((2, 4, 3, 5), np.float32)
    p, q = mixture(logits, mix)

    @jax.jit
    def measure(logits):
        log_p, log_q = categorical.log_probs(logits, mix)
        return categorical.entropy(log_p), categorical.kl(log_p, log_q)

    entropy, kl = measure(logits)

    np.testing.assert_allclose(entropy, stats.entropy(p, axis=-1), atol=1e-5)
    np.testing.assert_allclose(kl, stats.entropy(p, q, axis=-1).sum(-1), rtol=1e-5)


def test_surprise_has_mean_zero_and_variance_one_under_the_models_own_draws():
    log_p = jax.nn.log_softmax(np.array([2.0, 0.5, 0.0, -1.0]))

    each = np.asarray(categorical.surprise(log_p, np.eye(4)))

    assert (np.diff(each) > 0).all()
    np.testing.assert_allclose(np.exp(log_p) @ np.c_[each, each**2], [0, 1], atol=1e-5)
