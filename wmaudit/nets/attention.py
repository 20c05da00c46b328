"""Scaled dot-product attention."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from wmaudit.nets.alignment import aligned
from wmaudit.nets.compute import on_cpu
from wmaudit.nets.dropout import dropout

_FEW_QUERIES = 2
_LONG = 32


def attend(
    query: Float[Array, "*N T D"],
    keys: Float[Array, "*N S D"],
    values: Float[Array, "*N S D"],
    visible: Bool[Array, "*#N T S"] | None = None,
    rate: float = 0.0,
    key: PRNGKeyArray | None = None,
) -> Float[Array, "*N T D"]:
    """In the type of `values`, with a float32 softmax and dropout on its weights."""
    weigh = functools.partial(_weights, query.shape[-1] ** -0.5, rate, values.dtype)
    if query.shape[-2] > _FEW_QUERIES or on_cpu():
        length = query.shape[-2]
        if visible is not None and length > _LONG and not on_cpu():
            # Left to XLA, it is the far larger scores that get padded, and copied.
            query, keys, values = (aligned(x, -2) for x in (query, keys, values))
            visible = aligned(visible, -2, -1)
        # The backward pass redoes the softmax, which is cheaper than reading it back.
        scores = query @ keys.swapaxes(-1, -2)
        return (jax.checkpoint(weigh)(scores, visible, key) @ values)[..., :length, :]
    # On a GPU these sums read a cache where it lies. A product would first copy its
    # keys and values apart, and then pad the query to a whole tile.
    scores = (query[..., None, :].astype(jnp.float32) * keys[..., None, :, :]).sum(-1)
    weights = weigh(scores, visible, key).astype(jnp.float32)
    return (weights[..., None] * values[..., None, :, :]).sum(-2).astype(values.dtype)


def _weights(
    scale: float,
    rate: float,
    dtype: jnp.dtype,
    scores: Array,
    visible: Array | None,
    key: PRNGKeyArray | None,
) -> Array:
    scores = scale * scores.astype(jnp.float32)
    if visible is not None:
        scores = jnp.where(visible, scores, -1e30)
    return dropout(jax.nn.softmax(scores), rate, key).astype(dtype)
