"""Dropout whose mask is cheap enough to be redrawn inside any kernel that needs it."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from wmaudit.nets.quick_keys import quick


def dropout(x: Array, rate: float, key: PRNGKeyArray | None) -> Array:
    """Does nothing without a key."""
    if key is None or not rate:
        return x
    kept = jax.random.bits(quick(key), x.shape, jnp.uint32) >= np.uint32(rate * 2**32)
    return jnp.where(kept, x / (1 - rate), 0)
