import jax
import numpy as np
import pytest

from wmaudit.runs.prior_config import LinearPriorConfig
from wmaudit.training.linear_prior import LinearPrior, Moments, Scores, clear_of_resets

SIZE = 4
KEY = jax.random.PRNGKey(0)
NO_MOMENTS = Moments(*np.zeros(4, np.float32))


def make_prior(**settings):
    return LinearPrior(LinearPriorConfig(**settings))


def draw(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


PARAMS = {"out": {"kernel": draw(SIZE, 2 * SIZE) / 2, "bias": draw(2 * SIZE)}}


def project(states):
    out = np.float64(states) @ PARAMS["out"]["kernel"] + PARAMS["out"]["bias"]
    return out[..., :SIZE], np.logaddexp(0, out[..., SIZE:]) + 0.01


def looped_loss(states, first, window, decay):
    mean, std = project(states)
    guess = mean + std * np.asarray(jax.random.normal(KEY, states.shape))
    losses = []
    for t, b in np.ndindex(first.shape):
        distances = []
        for u in range(t + 1, min(t + 1 + window, len(states))):
            if first[u, b]:
                break
            distances.append(np.linalg.norm(guess[t, b] - states[u, b]))
        if distances:
            weights = np.exp(-decay * np.arange(len(distances)))
            losses.append(np.average(distances, weights=weights))
    return np.mean(losses)


@pytest.mark.parametrize(("window", "decay"), [(1, 0.5), (3, 0.0), (32, 0.5)])
def test_the_loss_and_its_slope_match_explicit_loops(window, decay):
    states, direction = np.float64(draw(2, 9, 3, SIZE))
    first = np.zeros((9, 3), bool)
    first[0, 0] = first[4, 0] = first[5, 0] = first[8, 1] = True
    here, ahead, behind = (
        looped_loss(states + step * direction, first, window, decay)
        for step in (0, 1e-5, -1e-5)
    )

    terms = make_prior(window=window, decay=decay).loss
    loss = jax.jit(jax.value_and_grad(lambda *given: terms(*given).mean(), 1))
    found, gradient = loss(PARAMS, states, first, KEY)

    assert found == pytest.approx(here, rel=1e-5)
    slope = (ahead - behind) / 2e-5
    assert np.vdot(gradient, direction) == pytest.approx(slope, abs=1e-5)
    alone, gradient = loss(PARAMS, states, np.ones_like(first), KEY)
    assert alone == 0
    assert not np.any(gradient)


def test_the_score_is_the_mean_of_sampled_squared_distances():
    states = draw(3, 2, SIZE)
    mean, std = project(states[:-1])
    sampled = np.square(mean + std * draw(100_000, *mean.shape) - states[1:]).sum(-1)

    found = np.asarray(jax.jit(make_prior().score)(PARAMS, states))

    assert (abs(found - sampled.mean(0)) < 4 * sampled.std(0) / 100_000**0.5).all()


def tracked(prior):
    """Each batch's metrics, the valid scores of those so far, and their weights."""
    rng, track = np.random.default_rng(0), jax.jit(prior.track)
    moments, seen = NO_MOMENTS, []
    for scale in (1, 3, 2, 5):
        valid = rng.random((20, 10)) < 0.8
        score = np.where(valid, rng.gamma(3, scale, valid.shape), 1e6)
        moments, metrics = track(moments, Scores(score, valid))
        seen.append(score[valid])
        yield metrics, seen, prior.config.momentum ** np.arange(len(seen))[::-1]


def test_the_threshold_is_k_deviations_above_the_moving_mean():
    for metrics, seen, weights in tracked(make_prior(sensitivity=1.5, momentum=0.8)):
        sizes = [len(batch) for batch in seen]
        scores, each = np.concatenate(seen), np.repeat(weights / sizes, sizes)
        variance = np.cov(scores, aweights=each, ddof=0)
        expected = np.average(scores, weights=each) + 1.5 * np.sqrt(variance)

        assert metrics["lp/threshold"] == pytest.approx(expected, rel=1e-5)
        assert metrics["lp/rejected_real"] == pytest.approx(
            np.mean(seen[-1] > expected)
        )


def test_the_quantile_threshold_is_a_moving_mean_of_quantiles():
    prior = make_prior(threshold="quantile", false_alarms=0.1, momentum=0.8)

    for metrics, seen, weights in tracked(prior):
        expected = np.average([np.quantile(s, 0.9) for s in seen], weights=weights)

        assert metrics["lp/threshold"] == pytest.approx(expected, rel=1e-5)


def test_a_batch_of_resets_alone_leaves_the_threshold_where_it_was():
    prior = make_prior()
    track, score = jax.jit(prior.track), np.square(draw(5, 3))
    moments, before = track(NO_MOMENTS, Scores(score, score >= 0))

    _, after = track(moments, Scores(score, score < 0))

    np.testing.assert_allclose(after["lp/threshold"], before["lp/threshold"], 1e-5)


def test_transitions_into_and_out_of_a_reset_state_set_no_threshold():
    first = np.array([[0, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1]], bool).T

    assert clear_of_resets(first).T.tolist() == [[0, 1, 0, 0, 1], [0, 1, 1, 1, 0]]


def test_nothing_is_rejected_before_there_is_a_threshold():
    mask = jax.jit(make_prior().critic_mask)

    assert mask(PARAMS, NO_MOMENTS, draw(3, 5, SIZE), KEY)[0].all()


@pytest.mark.parametrize("layers", [1, 2, 4])
def test_only_one_layer_makes_the_mean_affine(layers):
    prior, ends = make_prior(layers=layers), 3 * draw(2, SIZE)
    shapes, _ = jax.eval_shape(lambda: prior.init(KEY, SIZE))
    params = jax.tree.map(lambda leaf: draw(*leaf.shape), shapes)

    (a, b, middle), _ = jax.jit(prior.project)(params, np.vstack([ends, ends.mean(0)]))

    assert len(params) == layers
    assert np.allclose((a + b) / 2, middle, atol=1e-4) == (layers == 1)


def masked(mask):
    """What the critic skips, the metrics, and the fifth of the scores that are highest."""
    states = draw(11, 1000, SIZE)
    mean, std = project(states[:-1])
    score = (np.square(states[1:] - mean) + np.square(std)).sum(-1)
    limit = np.quantile(score, 0.8)
    prior = make_prior(mask=mask, threshold="quantile")
    moments = NO_MOMENTS._replace(quantile=limit, weight=1.0)
    trusted, metrics = jax.jit(prior.critic_mask)(PARAMS, moments, states, KEY)
    return ~np.asarray(trusted), metrics, score > limit


def test_the_mask_rejects_exactly_the_scores_above_the_threshold():
    rejected, metrics, high = masked("flagged")

    np.testing.assert_array_equal(rejected, high)
    assert metrics["lp/rejected"] == pytest.approx(0.2)


def test_the_random_mask_rejects_as_many_whatever_their_score():
    rejected, metrics, high = masked("random")

    assert rejected[high].mean() == pytest.approx(0.2, abs=0.035)
    assert rejected[~high].mean() == pytest.approx(0.2, abs=0.02)
    assert metrics["lp/rejected"] == pytest.approx(rejected.mean())


def test_no_mask_rejects_nothing_and_still_counts_flags():
    rejected, metrics, _ = masked("none")

    assert not rejected.any()
    assert (metrics["lp/flagged"], metrics["lp/rejected"]) == pytest.approx((0.2, 0))
