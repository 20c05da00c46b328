import jax
import numpy as np
import pytest

from wmaudit.nets.dropout import dropout

SIDE = 512


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_masks_are_independent_coins_and_keep_the_mean(rate):
    ones, keys = np.ones((SIDE, SIDE), np.float32), jax.random.split(jax.random.key(0))
    found, other = np.asarray(jax.jit(jax.vmap(lambda k: dropout(ones, rate, k)))(keys))
    np.testing.assert_allclose(np.unique(found), [0, 1 / (1 - rate)], rtol=1e-6)
    spread = np.sqrt(rate / (1 - rate))
    assert found.mean() == pytest.approx(1, abs=4 * spread / SIDE)
    # Every shift of a mask against itself and against another key's, at once.
    first, second = (np.fft.fft((x.ravel() - 1) / spread) for x in (found, other))
    for spectrum in (first, second):
        correlation = np.fft.ifft(first * spectrum.conj()).real[1:] / ones.size
        assert np.abs(correlation).max() < 6 / SIDE
