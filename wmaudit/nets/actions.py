"""Actions in time, whatever the shape of one."""

import jax.numpy as jnp
from jaxtyping import Array


def pad_time(actions: Array, before: int, after: int, axis: int = 1) -> Array:
    widths = [(before, after) if n == axis else (0, 0) for n in range(actions.ndim)]
    return jnp.pad(actions, widths)
