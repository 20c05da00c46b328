import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wmaudit.nets.compute import Compute, wide_matmul
from wmaudit.nets.run_axis import run_by_run


@pytest.mark.parametrize(
    ("dtype", "rounding"), [("float32", 1e-5), ("bfloat16", 2**-8)]
)
def test_a_wide_product_keeps_float32_sums(dtype, rounding):
    rng = np.random.default_rng(0)
    x, kernel, gradient = (
        rng.normal(size=shape).astype(jnp.dtype(dtype))
        for shape in [(2, 3, 40), (40, 5), (2, 3, 5)]
    )

    @jax.jit
    def evaluate(x, kernel, gradient):
        y, pull_back = jax.vjp(wide_matmul, x, kernel)
        return y, *pull_back(gradient)

    y, to_x, to_kernel = evaluate(x, kernel, gradient.astype(np.float32))

    assert (y.dtype, to_x.dtype, to_kernel.dtype) == ("float32", dtype, dtype)
    x, kernel, gradient = (a.astype(np.float64) for a in (x, kernel, gradient))
    np.testing.assert_allclose(y, x @ kernel, atol=1e-5)
    for found, expected in [
        (to_x, gradient @ kernel.T),
        (to_kernel, x.reshape(6, 40).T @ gradient.reshape(6, 5)),
    ]:
        tolerance = 2 * rounding * abs(expected).max()
        np.testing.assert_allclose(np.float32(found), expected, atol=tolerance)


def test_casting_leaves_norms_and_biases_in_float32():
    params = {"kernel": np.ones((2, 3), np.float32), "bias": np.ones(3, np.float32)}

    cast = Compute(dtype=jnp.bfloat16).cast(params)

    assert (cast["kernel"].dtype, cast["bias"].dtype) == ("bfloat16", "float32")


def network(params, x):
    return jnp.tanh(jax.lax.conv(x, params["kernel"], (1,), "SAME") + params["bias"])


def over_runs(network, x_axis):
    def both(params, x):
        gradient = jax.grad(lambda *a: jnp.sin(network(*a)).sum(), (0, 1))(params, x)
        return network(params, x), gradient

    return jax.jit(jax.vmap(both, (0, x_axis)))


@pytest.mark.parametrize("x_axis", [0, None])
def test_run_by_run_equals_vmap_without_its_grouped_convolutions(x_axis):
    rng = np.random.default_rng(0)
    kernel, bias, x = (
        rng.standard_normal(shape, np.float32) / 2
        for shape in [(3, 4, 2, 3), (3, 4, 1), (3, 5, 2, 6)]
    )
    arguments = {"kernel": kernel, "bias": bias}, x[0] if x_axis is None else x
    looped, plain = over_runs(run_by_run(network), x_axis), over_runs(network, x_axis)

    chex.assert_trees_all_close(looped(*arguments), plain(*arguments), atol=1e-5)
    assert "group_count = 3" in plain.lower(*arguments).as_text()
    assert "group_count = 3" not in looped.lower(*arguments).as_text()
