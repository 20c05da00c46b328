import numpy as np
from scipy import stats

from wmaudit.nets import pixels


def test_the_nll_is_a_unit_gaussians_per_pixel_less_its_constant():
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(2, 3, 4, 5, 3), dtype=np.uint8)
    predicted = rng.random(frames.shape, np.float32)
    nll = stats.norm.logpdf(0) - stats.norm.logpdf(frames / 255, predicted)

    found = pixels.gaussian_nll(predicted, frames)

    np.testing.assert_allclose(found, nll.mean((2, 3, 4)), rtol=1e-5)
