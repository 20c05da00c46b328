import chex
import jax
import numpy as np
import pytest

from wmaudit.nets.correlation import correlate


def both_forms(x, kernel, stride, padding, draw):
    """The value and the gradients: ours, and then those of lax."""

    def plain(x, kernel):
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, kernel, (stride,) * 2, [padding] * 2, dimension_numbers=layout
        )

    @jax.jit
    def both(x, kernel, gradient):
        forms = (lambda *pair: correlate(*pair, stride, padding), plain)
        pairs = (jax.vjp(form, x, kernel) for form in forms)
        return [(y, pull_back(gradient)) for y, pull_back in pairs]

    return both(x, kernel, draw(*jax.eval_shape(plain, x, kernel).shape))


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("shape", "size", "stride", "padding"),
    [
        ((35, 9, 14), 3, 1, (1, 1)),  # Five chunks of seven frames.
        ((3, 16, 18), 4, 2, (1, 1)),
        ((3, 16, 6), 3, 2, (0, 1)),  # A kernel that is no multiple of its stride.
        ((2, 4, 6), 4, 2, (1, 1)),
        ((2, 5, 7), 2, 1, (0, 0)),
        ((2, 2, 3), 3, 1, (1, 1)),  # A kernel that outsizes its input.
        ((1, 34, 37), 5, 3, (0, 0)),  # Pixels that no tap reads.
    ],
)
def test_values_and_gradients_are_those_of_lax(
    shape, size, stride, padding, backend, monkeypatch
):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    rng = np.random.default_rng(0)

    def whole_numbers(*shape):  # Their sums are exact.
        return rng.integers(-3, 4, shape).astype(np.float32)

    x, kernel = whole_numbers(*shape, 2), whole_numbers(size, size, 2, 3)

    found, expected = both_forms(x, kernel, stride, padding, whole_numbers)

    chex.assert_trees_all_equal(found, expected)


def test_winograds_form_differs_only_by_rounding():
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    x, kernel = normal(2, 12, 5, 64), normal(3, 3, 64, 65)

    found, expected = map(jax.tree.leaves, both_forms(x, kernel, 1, (1, 1), normal))

    assert not np.array_equal(found[0], expected[0])  # So it is another form.
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5 * theirs.std())
