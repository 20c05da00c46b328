"""Dropout whose mask is cheap enough to be recomputed inside any kernel that needs it."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray


def dropout(x: Array, rate: float, key: PRNGKeyArray | None) -> Array:
    """Does nothing without a key.

    The mask is a keyed hash of each element's index. JAX's generator takes five times
    the arithmetic, and one IRIS update draws 400 million of these.
    """
    if key is None or not rate:
        return x
    first, second = jax.random.key_data(key)[-2:]
    index = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape)
    kept = _mix(_mix(index + first) ^ second) >= np.uint32(rate * 2**32)
    return jnp.where(kept, x / (1 - rate), 0)


def _mix(bits: Array) -> Array:
    """The finaliser of Appleby's MurmurHash3: every bit affects every other."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
