"""The 4 × 4, stride-2 convolution and its transpose, with SAME padding.

Either is exactly a 2 × 2, stride-1 convolution over cells of 2 × 2 pixels. That form
is used on few channels, which would waste a GPU's matrix units.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer
from jaxtyping import Array, Float

from wmaudit.nets.alignment import aligned
from wmaudit.nets.correlation import correlate

_FEW = 8


class Halving(nn.Module):
    channels: int
    kernel_init: Initializer

    @nn.compact
    def __call__(self, x: Float[Array, "N H W C"]) -> Array:
        shape = (4, 4, x.shape[-1], self.channels)
        kernel = self.param("kernel", self.kernel_init, shape)
        return halve(x.astype(kernel.dtype), kernel)


class Doubling(nn.Module):
    channels: int
    kernel_init: Initializer

    @nn.compact
    def __call__(self, x: Float[Array, "N H W C"]) -> Array:
        shape = (4, 4, x.shape[-1], self.channels)
        kernel = self.param("kernel", self.kernel_init, shape)
        return double(x.astype(kernel.dtype), kernel)


def add_colour(images: Float[Array, "N H W 3"], colour: Float[Array, " 3"]) -> Array:
    """Added to whole frames, since a GPU is slow to sum a gradient into three columns."""
    count, height, width, _ = images.shape
    summed = images.reshape(count, -1) + jnp.tile(colour, height * width)
    return summed.reshape(images.shape)


def halve(x: Float[Array, "N H W C"], kernel: Float[Array, "4 4 C D"]) -> Array:
    n, height, width, channels = x.shape
    if channels >= _FEW:
        return correlate(x, kernel, 2, (1, 1))
    cells = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    cells = cells.reshape(n, height // 2 + 1, 2, width // 2 + 1, 2 * channels)
    cells = cells.swapaxes(2, 3).reshape(n, height // 2 + 1, width // 2 + 1, -1)
    kernel = kernel.reshape(2, 2, 2, 2 * channels, -1).swapaxes(1, 2)
    kernel = kernel.reshape(2, 2, 4 * channels, -1)
    if x.dtype.itemsize == 2:
        cells, kernel = aligned(cells, 3), aligned(kernel, 2)
    return correlate(cells, kernel, 1, (0, 0))


def double(x: Float[Array, "N H W C"], kernel: Float[Array, "4 4 C D"]) -> Array:
    """As `jax.lax.conv_transpose`."""
    return _unhalve(x, kernel[::-1, ::-1].swapaxes(2, 3))


@jax.custom_vjp
def _unhalve(x: Array, kernel: Array) -> Array:
    """The adjoint of `halve`.

    Written so, it and its gradients are the three forms that cuDNN has kernels for.
    XLA runs `conv_transpose` and its gradients on zero-stuffed inputs, far more slowly.
    """
    n, height, width, _ = x.shape
    large = jnp.zeros((n, 2 * height, 2 * width, kernel.shape[2]), x.dtype)
    return jax.vjp(lambda y: halve(y, kernel), large)[1](x)[0]


def _unhalve_backward(
    saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    x, kernel = saved
    to_x, pull_back = jax.vjp(lambda kernel: halve(gradient, kernel), kernel)
    return to_x, pull_back(x)[0]


_unhalve.defvjp(lambda x, kernel: (_unhalve(x, kernel), (x, kernel)), _unhalve_backward)
