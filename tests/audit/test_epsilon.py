import numpy as np
import pytest
from scipy import special, stats

from wmaudit.stats import epsilon
from wmaudit.stats.permutation import Labels


# From jax-privacy 2.0.0's `epsilon_one_run`, at δ = 1e-5.
@pytest.mark.parametrize(
    ("units", "right", "bound"),
    [(20, 20, 1.82), (100, 75, 0.70), (100, 100, 3.49), (780, 780, 5.54), (100, 50, 0)],
)
def test_the_bound_is_the_published_one(units, right, bound):
    found = epsilon.from_guesses(units, units, right, 0.05)

    assert found == pytest.approx(bound, abs=0.005)


def test_with_no_delta_it_is_the_logit_of_clopper_and_pearson(monkeypatch):
    monkeypatch.setattr(epsilon, "DELTA", 0)
    limit = stats.binomtest(33, 40, alternative="greater").proportion_ci().low

    assert epsilon.from_guesses(90, 40, 33, 0.05) == pytest.approx(special.logit(limit))


def thin(member, holdout, rng):
    return epsilon.thinned(member, holdout, rng)


def redraw(member, holdout, rng):
    return epsilon.redrawn(Labels(member, np.arange(len(member)) % 3), rng)


@pytest.mark.parametrize("make_fair", [thin, redraw])
@pytest.mark.parametrize("holdout", [0.1, 0.8])
@pytest.mark.parametrize("true", [0, 1])
def test_an_unfair_coin_gives_no_more_than_the_true_epsilon(make_fair, holdout, true):
    """The scores are randomised response, which is exactly ε-private."""
    rng, bounds, shares = np.random.default_rng(0), [], []
    for _ in range(40):
        member = rng.random(780) > holdout
        told = member == (rng.random(780) < special.expit(true))
        fair = make_fair(member, holdout, rng)
        bounds.append(epsilon.lower_bound(1.0 - told[fair], member[fair], 0.05, rng))
        shares.append(member[fair].mean())

    assert np.mean(shares) == pytest.approx(0.5, abs=0.03)
    assert np.sum(np.array(bounds) > true) <= 2
    assert np.median(bounds) >= 0.25 * true
