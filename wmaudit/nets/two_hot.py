"""A scalar as a distribution over bins that are even on [-20, 20] in symlog space."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_LIMIT = 20.0


def mean(logits: Float[Array, "*N bins"]) -> Float[Array, "*N"]:
    count = logits.shape[-1]
    bins = (jnp.arange(count) - (count - 1) / 2) * (2 * _LIMIT / (count - 1))
    y = (jax.nn.softmax(logits) * bins).sum(-1)
    return jnp.sign(y) * jnp.expm1(jnp.abs(y))


def loss(logits: Float[Array, "*N bins"], target: Float[Array, "*N"]) -> Array:
    """Cross-entropy to the two bins around `target`, weighted by their nearness."""
    count = logits.shape[-1]
    y = jnp.clip(jnp.sign(target) * jnp.log1p(jnp.abs(target)), -_LIMIT, _LIMIT)
    place = y * ((count - 1) / (2 * _LIMIT))
    offsets = jnp.arange(count) - (count - 1) / 2
    weights = jax.nn.relu(1 - jnp.abs(place[..., None] - offsets))
    return -(weights * jax.nn.log_softmax(logits)).sum(-1)
