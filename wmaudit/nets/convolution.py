"""The 4 × 4, stride-2 convolution and its transpose, with SAME padding.

Either is exactly a 2 × 2, stride-1 convolution over cells of 2 × 2 pixels. That form
is used where the direct one is slow: on three channels, which waste a GPU's matrix
units, and on a CPU, where it runs as one plain matrix product.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer
from jaxtyping import Array, Float

_LAYOUT = ("NHWC", "HWIO", "NHWC")
_ALIGNED = 8  # Channels that a GPU's fast kernels want a multiple of.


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


def halve(x: Float[Array, "N H W C"], kernel: Float[Array, "4 4 C D"]) -> Array:
    n, height, width, channels = x.shape
    if not _by_cells(channels):
        return jax.lax.conv_general_dilated(
            x, kernel, (2, 2), "SAME", dimension_numbers=_LAYOUT
        )
    cells = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    cells = cells.reshape(n, height // 2 + 1, 2, width // 2 + 1, 2 * channels)
    cells = cells.swapaxes(2, 3).reshape(n, height // 2 + 1, width // 2 + 1, -1)
    kernel = kernel.reshape(2, 2, 2, 2 * channels, -1).swapaxes(1, 2)
    return _convolve_cells(cells, kernel.reshape(2, 2, 4 * channels, -1))


def double(x: Float[Array, "N H W C"], kernel: Float[Array, "4 4 C D"]) -> Array:
    """As `jax.lax.conv_transpose`."""
    n, height, width, channels = x.shape
    outputs = kernel.shape[-1]
    if not _by_cells(outputs):
        return jax.lax.conv_transpose(
            x, kernel, (2, 2), "SAME", dimension_numbers=_LAYOUT
        )
    kernel = kernel.reshape(2, 2, 2, 2, channels, outputs)[:, ::-1, :, ::-1]
    kernel = kernel.transpose(0, 2, 4, 1, 3, 5).reshape(2, 2, channels, -1)
    cells = _convolve_cells(jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), kernel)
    cells = cells.reshape(n, height + 1, width + 1, 2, 2 * outputs).swapaxes(2, 3)
    return cells.reshape(n, 2 * height + 2, 2 * width + 2, outputs)[:, 1:-1, 1:-1]


def _by_cells(pixel_channels: int) -> bool:
    return pixel_channels < _ALIGNED or jax.default_backend() == "cpu"


def _convolve_cells(x: Array, kernel: Float[Array, "2 2 C D"]) -> Array:
    if jax.default_backend() == "cpu":
        corners = [x[:, :-1, :-1], x[:, :-1, 1:], x[:, 1:, :-1], x[:, 1:, 1:]]
        return jnp.concatenate(corners, -1) @ kernel.reshape(-1, kernel.shape[-1])
    inputs, outputs = kernel.shape[2:]
    x = jnp.pad(x, ((0, 0),) * 3 + ((0, -inputs % _ALIGNED),))
    padding = ((0, 0), (0, 0), (0, -inputs % _ALIGNED), (0, -outputs % _ALIGNED))
    return jax.lax.conv_general_dilated(
        x, jnp.pad(kernel, padding), (1, 1), "VALID", dimension_numbers=_LAYOUT
    )[..., :outputs]
