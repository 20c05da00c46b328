"""A square convolution's two gradients, in forms that XLA runs quickly on a CPU.

Output (r, c) is the sum over taps (i, j) of x[stride·r + i, stride·c + j] · kernel[i, j],
with x padded. A kernel spans `shifts` strides.

The `demo` presets gain 12% at most. They are for the shapes at which XLA's own forms are
far slower: on two cores, the reference test of IRIS's actor-critic takes under 20 s with
them and 104 s without.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_CHUNK_POSITIONS = 2048  # So many output pixels' operands stay in the cache.
_KEEP = (0, 0, 0)  # For `lax.pad`, whose negative edges crop.


@functools.partial(jax.jit, static_argnums=(2, 3, 4))
def of_kernel(
    x: Float[Array, "N H W C"],
    gradient: Float[Array, "N rows columns D"],
    size: int,
    stride: int,
    padding: tuple[int, int],
) -> Float[Array, "K K C D"]:
    """XLA's own form first moves the batch to the last axis, a number at a time.

    With x shifted by every j and the gradient by every i, all taps are one product, of
    far smaller operands than whole patches would be.
    """
    count, rows, columns, outputs = gradient.shape
    shifts = -(-size // stride)
    below = stride * (rows + shifts - 1) - x.shape[1] - padding[0]
    edges = [_KEEP, (padding[0], below, 0), (*padding, 0), _KEEP]

    def add(total: Array, chunk: tuple[Array, Array]) -> tuple[Array, None]:
        padded = jax.lax.pad(chunk[0], jnp.zeros((), x.dtype), edges)
        bands = padded.reshape(len(padded), -1, stride, *padded.shape[2:])
        left = [
            bands[:, :, i, j : j + stride * (columns - 1) + 1 : stride]
            for i, j in itertools.product(range(stride), range(size))
        ]
        right = [
            jnp.pad(chunk[1], ((0, 0), (i, shifts - 1 - i), (0, 0), (0, 0)))
            for i in range(shifts)
        ]
        operands = jnp.concatenate(left, -1), jnp.concatenate(right, -1)
        taps = jnp.einsum(
            "nrcl,nrcm->lm", *operands, preferred_element_type=total.dtype
        )
        return total + taps, None

    most = max(1, _CHUNK_POSITIONS // (rows * columns))
    frames = max(n for n in range(1, most + 1) if count % n == 0)
    chunks = jax.tree.map(lambda a: a.reshape(-1, frames, *a.shape[1:]), (x, gradient))
    zeros = jnp.zeros((stride * size * x.shape[-1], shifts * outputs))
    taps = jax.lax.scan(add, zeros, chunks)[0].reshape(-1, shifts, outputs)
    taps = taps.swapaxes(0, 1).reshape(-1, size, x.shape[-1], outputs)
    return taps[:size].astype(x.dtype)


@functools.partial(jax.jit, static_argnums=(2, 3, 4))
def of_input(
    kernel: Float[Array, "K K C D"],
    gradient: Float[Array, "N rows columns D"],
    shape: tuple[int, ...],
    stride: int,
    padding: tuple[int, int],
) -> Float[Array, "N H W C"]:
    """XLA's own form stuffs the gradient with zeros.

    This is a stride-1 convolution, whose output channels are a cell of stride² pixels.
    """
    count, height, width, channels = shape
    shifts = -(-len(kernel) // stride)
    spare = (0, shifts * stride - len(kernel))
    taps = jnp.pad(kernel, (spare, spare, (0, 0), (0, 0)))
    taps = taps.reshape(shifts, stride, shifts, stride * channels, -1)[::-1, :, ::-1]
    taps = taps.transpose(0, 2, 4, 1, 3).reshape(shifts, shifts, kernel.shape[3], -1)
    cells = jax.lax.conv_general_dilated(
        gradient,
        taps,
        (1, 1),
        [(shifts - 1, shifts - 1)] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )
    rows = cells.shape[1]
    pixels = cells.reshape(count, rows, -1, stride, stride * channels).swapaxes(2, 3)
    pixels = pixels.reshape(count, rows * stride, -1, channels)
    edges = [
        (-padding[0], wanted + padding[0] - side, 0)
        for wanted, side in zip((height, width), pixels.shape[1:3], strict=True)
    ]
    return jax.lax.pad(pixels, jnp.zeros((), pixels.dtype), [_KEEP, *edges, _KEEP])
