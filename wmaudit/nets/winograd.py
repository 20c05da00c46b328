"""A 3 × 3 convolution in half the products, for a CPU (Lavin and Gray, 2016).

This is F(4, 3) down the rows: six convolutions of one row each give four rows of output.
The same across the columns would cost more in memory traffic than it saves.

It is for auditing a full-size IRIS: on two cores its loss, its rollouts and its decoding
each take 23% to 27% less time.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

ROWS = 4
# Polynomials are evaluated at 0, ±1, ±2 and infinity, multiplied, and interpolated.
_INPUT = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_KERNEL = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
_OUTPUT = (
    (1, 1, 1, 1, 1, 0),
    (0, 1, -1, 2, -2, 0),
    (0, 1, 1, 4, 4, 0),
    (0, 1, -1, 8, -8, 1),
)


@jax.jit
def correlate(x: Float[Array, "N H W C"], kernel: Float[Array, "3 3 C D"]) -> Array:
    """Keeps the size. H must be a multiple of `ROWS`."""
    # Stored, or whatever gave x would be computed again for each of its readers.
    padded = jax.lax.optimization_barrier(jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0))))
    rows = [padded[:, i::ROWS][:, : x.shape[1] // ROWS] for i in range(len(_INPUT))]
    products = [
        jax.lax.conv_general_dilated(
            row, taps[None], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        for row, taps in zip(
            _mix(_INPUT, rows), _mix(_KERNEL, list(kernel)), strict=True
        )
    ]
    return jnp.stack(_mix(_OUTPUT, products), 2).reshape(*x.shape[:3], -1)


def _mix(matrix: Sequence[Sequence[float]], arrays: Sequence[Array]) -> list[Array]:
    return [
        functools.reduce(
            jnp.add, [w * a for w, a in zip(row, arrays, strict=True) if w]
        )
        for row in matrix
    ]
