"""An action is an integer, or a vector of floats on one more axis."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def as_vectors(actions: Array, size: int) -> Float[Array, "*N size"]:
    continuous = jnp.issubdtype(actions.dtype, jnp.floating)
    return actions if continuous else jax.nn.one_hot(actions, size)


def pad_time(actions: Array, before: int, after: int, axis: int = 1) -> Array:
    widths = [(before, after) if n == axis else (0, 0) for n in range(actions.ndim)]
    return jnp.pad(actions, widths)
