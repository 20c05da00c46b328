"""Scores of a predicted frame against a real one."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8


def squared_error(
    predicted: Float[Array, "*N H W 3"], frames: UInt8[Array, "*N H W 3"]
) -> Float[Array, "*N"]:
    """Summed over the frame, on the scale of [0, 1]."""
    return jnp.square(predicted - frames / 255).sum((-3, -2, -1))


def gaussian_nll(
    predicted: Float[Array, "*N H W 3"], frames: UInt8[Array, "*N H W 3"]
) -> Float[Array, "*N"]:
    """Per pixel at unit variance, less the constant log(2π)/2.

    A good model's error is near 1e-5, and float32 would lose it beside the constant.
    """
    return squared_error(predicted, frames) / (2 * math.prod(frames.shape[-3:]))
