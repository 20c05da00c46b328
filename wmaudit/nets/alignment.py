"""A GPU's 16-bit matrix units want sizes that are multiples of eight."""

import jax.numpy as jnp
from jaxtyping import Array

_MULTIPLE = 8


def aligned(x: Array, *axes: int) -> Array:
    """With zeros after the end of each of these axes, up to the next multiple."""
    padding = [(0, 0)] * x.ndim
    for axis in axes:
        padding[axis] = (0, -x.shape[axis] % _MULTIPLE)
    return jnp.pad(x, padding)
