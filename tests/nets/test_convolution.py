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
    ("backend", "inputs", "outputs"),
    [("cpu", 3, 5), ("gpu", 3, 5), ("gpu", 8, 16)],  # Products, padded cells, direct.
)
def test_values_and_gradients_are_those_of_lax(
    monkeypatch, name, backend, inputs, outputs
):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2, 4, 6, inputs), np.float32)
    kernel = rng.standard_normal((4, 4, inputs, outputs), np.float32)
    shape = jax.eval_shape(PAIRS[name][1], x, kernel).shape
    gradient = rng.standard_normal(shape, np.float32)

    def evaluate(function, x, kernel, gradient):
        y, pull_back = jax.vjp(function, x, kernel)
        return y, pull_back(gradient)

    with jax.default_matmul_precision("highest"):
        found, expected = (
            jax.jit(functools.partial(evaluate, function))(x, kernel, gradient)
            for function in PAIRS[name]
        )

    chex.assert_trees_all_close(found, expected, atol=1e-4)
