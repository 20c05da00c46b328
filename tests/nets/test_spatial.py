import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wmaudit.nets.spatial import convolve


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_a_convolution_is_its_sum_of_nine_products(scale, dtype):
    rng = np.random.default_rng(0)
    # Small whole numbers, which are exact in either type.
    x, kernel, bias = (
        rng.integers(-2, 3, shape).astype(np.float32)
        for shape in [(2, 4, 6, 3), (3, 3, 3, 5), (5,)]
    )
    large = x.repeat(2, 1).repeat(2, 2) if scale == 2 else x
    padded = np.pad(large, ((0, 0), (1, 1), (1, 1), (0, 0)))
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    expected = np.einsum("nhwcij,ijcd->nhwd", patches, kernel) + bias
    expected = expected[:, 1::2, 1::2] if scale == 0.5 else expected

    found = jax.jit(convolve, static_argnums=3)(
        x, jnp.asarray(kernel, dtype), bias, scale
    )

    assert found.dtype == dtype
    np.testing.assert_array_equal(found.astype(np.float32), expected)
