import jax
import numpy as np
import pytest

from wmaudit.training.returns import lambda_returns

HORIZON = 6


@pytest.mark.parametrize("trace", [0.0, 0.6, 1.0])
def test_the_return_is_a_geometric_mixture_of_n_step_returns(trace):
    rng = np.random.default_rng(0)
    reward, value = rng.normal(size=(HORIZON, 3)), rng.normal(size=(HORIZON + 1, 3))
    discount = rng.uniform(0.5, 1, (HORIZON, 3))
    discount[2, 0] = discount[-1, 1] = 0

    def n_step(t, n):
        rewards = sum(discount[t:u].prod(0) * reward[u] for u in range(t, t + n))
        return rewards + discount[t : t + n].prod(0) * value[t + n]

    expected = [
        sum(
            (1 - trace) * trace ** (n - 1) * n_step(t, n) for n in range(1, HORIZON - t)
        )
        + trace ** (HORIZON - t - 1) * n_step(t, HORIZON - t)
        for t in range(HORIZON)
    ]

    found = jax.jit(lambda_returns)(reward, discount, value[1:], value[-1], trace)

    np.testing.assert_allclose(found, expected, atol=1e-5)
