import jax
import numpy as np
import scipy.stats

from wmaudit.nets.quick_keys import quick


def test_keys_derived_from_a_plain_one_draw_independent_normals():
    @jax.jit
    def draw(key):
        keys = [*jax.random.split(key, 4), jax.random.fold_in(key, 9), key]
        keys += [jax.random.fold_in(keys[0], data) for data in range(3)]
        return [jax.random.normal(key, (10_000,)) for key in keys]

    draws = np.array([row for s in (0, 1) for row in draw(quick(jax.random.key(s)))])

    assert scipy.stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.045
