import functools

import chex
import jax
import numpy as np
import pytest

from wmaudit.nets import convolution

SETTINGS = {"padding": "SAME", "dimension_numbers": ("NHWC", "HWIO", "NHWC")}
PAIRS = {
    "halve": (
        convolution.halve,
        functools.partial(
            jax.lax.conv_general_dilated, window_strides=(2, 2), **SETTINGS
        ),
    ),
    "double": (
        convolution.double,
        functools.partial(jax.lax.conv_transpose, strides=(2, 2), **SETTINGS),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize(
    ("dtype", "inputs", "outputs"),
    # Cells, padded cells, and the direct form. Sums of small integers are exact.
    [(np.float32, 3, 5), (np.float16, 3, 5), (np.float32, 8, 16)],
)
def test_values_and_gradients_are_those_of_lax(name, dtype, inputs, outputs):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (2, 4, 6, inputs)).astype(dtype)
    kernel = rng.integers(-3, 4, (4, 4, inputs, outputs)).astype(dtype)
    shape = jax.eval_shape(PAIRS[name][1], x, kernel).shape
    gradient = rng.integers(-3, 4, shape).astype(dtype)

    def evaluate(function, x, kernel, gradient):
        y, pull_back = jax.vjp(function, x, kernel)
        return y, pull_back(gradient)

    with jax.default_matmul_precision("highest"):
        found, expected = (
            jax.jit(functools.partial(evaluate, function))(x, kernel, gradient)
            for function in PAIRS[name]
        )

    chex.assert_trees_all_close(found, expected, atol=1e-4)
