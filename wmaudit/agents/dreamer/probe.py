"""A loss that keeps the posterior informative. It is no part of the published DreamerV3.

At first, sampling noise swamps the little that z says of a frame, so the decoder learns
to ignore z and the encoder gets no gradient. A linear probe reads the posterior's
probabilities instead, which have no noise, and must tell how a coarse frame changes.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

_SIDE = 16  # Of a coarse frame.


def init(key: PRNGKeyArray, latent_size: int, frame_side: int) -> Array:
    return 0.01 * jax.random.normal(key, (latent_size, 3 * min(_SIDE, frame_side) ** 2))


def loss(
    weights: Array,
    posterior: Float[Array, "T B variables classes"],
    frames: UInt8[Array, "T B side side 3"],
) -> Float[Array, "T B"]:
    """In the units of the image loss. Each window's own mean is taken out."""
    steps, side = frames.shape[:2], min(_SIDE, frames.shape[2])
    cell = frames.shape[2] // side
    coarse = (frames / 255).reshape(*steps, side, cell, side, cell, 3).mean((3, 5))
    probabilities = jax.nn.softmax(posterior).reshape(*steps, -1)
    errors = probabilities @ weights - coarse.reshape(*steps, -1)
    return cell**2 * jnp.square(errors - errors.mean(0)).sum(-1)
