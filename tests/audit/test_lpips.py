import jax
import lpips_jax
import numpy as np
import pytest

from tests.audit import toys
from wmaudit.nets import perceptual as lpips


@pytest.mark.parametrize("shape", [(64, 64), (32, 47)])
def test_distance_is_what_lpips_jax_computes(shape):
    rng = np.random.default_rng(0)
    real, _ = toys.episode(rng, 6, shape=shape)
    imagined = rng.normal(real[::-1] / 255, 0.2).astype(np.float32)  # Overshoots.
    evaluator = lpips_jax.LPIPSEvaluator(replicate=False, net="alexnet")

    expected = jax.jit(evaluator)(real / 127.5 - 1, 2 * imagined.clip(0, 1) - 1)

    found = lpips.distance(lpips.embed(real), lpips.embed(imagined))
    np.testing.assert_allclose(found, expected.ravel(), atol=2e-6)


def test_an_atari_frame_has_alexnets_feature_maps():
    assert lpips.layout((64, 64, 3)) == (
        (15 * 15, 64),
        (7 * 7, 192),
        (3 * 3, 384),
        (3 * 3, 256),
        (3 * 3, 256),
    )


def test_large_frames_cost_no_more_than_the_largest_side():
    assert lpips.layout((1024, 2048, 3)) == lpips.layout((128, 256, 3))
    assert lpips.layout((32, 2048, 3)) == lpips.layout((32, 256, 3))
