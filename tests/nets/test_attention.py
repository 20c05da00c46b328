import chex
import jax
import numpy as np
import pytest

from wmaudit.nets.attention import attend


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("queries", [1, 5, 35])  # Sums, products, padded products.
def test_values_and_gradients_are_those_of_jax(queries, backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    rng = np.random.default_rng(0)
    query, keys, values, gradient = (
        rng.standard_normal((2, 3, length, 4), np.float32)
        for length in (queries, 37, 37, queries)
    )
    visible = np.arange(37) <= 2 + np.arange(queries)[:, None]

    def plain(*inputs):
        by_position = (x.swapaxes(1, 2) for x in inputs)
        mixed = jax.nn.dot_product_attention(*by_position, mask=visible[None, None])
        return mixed.swapaxes(1, 2)

    @jax.jit
    def both(*inputs):
        forms = (lambda *inputs: attend(*inputs, visible), plain)
        pairs = (jax.vjp(form, *inputs) for form in forms)
        return [(y, pull_back(gradient)) for y, pull_back in pairs]

    chex.assert_trees_all_close(*both(query, keys, values), atol=1e-5)
