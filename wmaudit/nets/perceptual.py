"""AlexNet LPIPS of frames, as the squared distance between flat embeddings."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wmaudit.core.specs import MIN_SIDE
from wmaudit.nets import lpips

MAX_SIDE = 256  # Larger frames are shrunk, which bounds an embedding at 2.6 MB.


def embed(frames: Any) -> Float[Array, "... D"]:
    """Embeds uint8 frames, or floats in [0, 1], of shape `[..., height, width, 3]`."""
    return _embed(lpips.weights("alexnet"), frames)


@jax.jit
def distance(a: Float[Array, "... D"], b: Float[Array, "... D"]) -> Float[Array, "..."]:
    return jnp.square(a - b).sum(-1)


@functools.cache
def layout(frame_shape: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """The (positions, channels) of each layer, in the order that embeddings hold."""
    frame = jax.ShapeDtypeStruct((1, *frame_shape), jnp.float32)
    return tuple(
        layer.shape[1:]
        for layer in jax.eval_shape(_layers, lpips.weights("alexnet"), frame)
    )


def dimensions(frame_shape: tuple[int, ...]) -> int:
    return sum(positions * channels for positions, channels in layout(frame_shape))


def to_unit_range(frames: Array) -> Array:
    if frames.dtype == jnp.uint8:
        return frames.astype(jnp.float32) / 255
    return jnp.clip(frames.astype(jnp.float32), 0, 1)


@jax.jit
def _embed(weights: Any, frames: Array) -> Array:
    layers = _layers(weights, frames.reshape(-1, *frames.shape[-3:]))
    return jnp.concatenate(
        [layer.reshape(*frames.shape[:-3], -1) for layer in layers], axis=-1
    )


def _layers(weights: Any, frames: Array) -> list[Float[Array, "N positions channels"]]:
    return lpips.alexnet_layers(weights, 2 * _shrunk(to_unit_range(frames)) - 1)


def _shrunk(images: Array) -> Array:
    count, *sides, channels = images.shape
    factor = min(1, MAX_SIDE / max(sides))
    shrunk = (max(MIN_SIDE, round(side * factor)) for side in sides)
    return jax.image.resize(images, (count, *shrunk, channels), "linear")
