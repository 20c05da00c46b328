"""3 × 3 convolutions, and the norm and pooling that go between them."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wmaudit.nets.alignment import aligned
from wmaudit.nets.convolution import double
from wmaudit.nets.correlation import correlate
from wmaudit.nets.layers import TORCH_STYLE


class Conv(nn.Module):
    """With a bias. It computes in its kernel's type, and keeps, halves or doubles a side.

    Halving pads only the right and the bottom. Doubling first repeats each pixel.
    """

    channels: int
    scale: float = 1

    @nn.compact
    def __call__(self, x: Float[Array, "N H W C"]) -> Array:
        shape = (3, 3, x.shape[-1], self.channels)
        kernel = self.param("kernel", TORCH_STYLE.hidden_init, shape)
        bias = self.param("bias", TORCH_STYLE.bias_init(9 * shape[2]), shape[3:])
        return convolve(x, kernel, bias, self.scale)


def convolve(x: Array, kernel: Array, bias: Array, scale: float = 1) -> Array:
    x = x.astype(kernel.dtype)
    if scale == 2:
        # On repeated pixels neighbouring taps read the same one, so they can be added:
        # 4 products to a pixel instead of 9, and no enlarged copy.
        taps = jnp.pad(kernel.astype(jnp.float32), ((1, 1), (1, 1), (0, 0), (0, 0)))
        taps = taps[1:] + taps[:-1]
        y = double(x, (taps[:, 1:] + taps[:, :-1]).astype(x.dtype))
    else:
        if x.dtype.itemsize == 2:
            x, kernel = aligned(x, 3), aligned(kernel, 2, 3)
        stride, padding = (1, (1, 1)) if scale == 1 else (2, (0, 1))
        y = correlate(x, kernel, stride, padding)[..., : len(bias)]
    # In float32, so that the bias's gradient is summed in float32.
    return (y.astype(jnp.float32) + bias).astype(x.dtype)


def max_pool(x: Float[Array, "N H W C"]) -> Array:
    """2 × 2. As a reduction its gradient is element-wise, where a window's scatters."""
    count, height, width, channels = x.shape
    return x.reshape(count, height // 2, 2, width // 2, 2, channels).max((2, 4))


class GroupNorm(nn.Module):
    """With float32 statistics, and SiLU after it if `activate`. It keeps the type."""

    groups: int
    activate: bool = True
    epsilon: float = 1e-6

    @nn.compact
    def __call__(self, x: Float[Array, "N H W C"]) -> Array:
        count, *_, channels = x.shape
        scale = self.param("scale", nn.initializers.ones, (channels,))
        bias = self.param("bias", nn.initializers.zeros, (channels,))

        def over_groups(moment: Float[Array, "N C"]) -> Array:
            mean = moment.reshape(count, self.groups, -1).mean(-1)
            return mean.repeat(channels // self.groups, 1)

        def normalise(x: Array, gain: Array, shift: Array) -> Array:
            y = x * gain[:, None, None] + shift[:, None, None]
            return (jax.nn.silu(y) if self.activate else y).astype(x.dtype)

        # Memory traffic sets the pace. So both moments come from one read, and the
        # checkpoints leave the backward pass nothing to store but `x` itself.
        mean, square = map(over_groups, jax.checkpoint(_moments)(x))
        gain = scale * jax.lax.rsqrt(jnp.maximum(square - mean**2, 0) + self.epsilon)
        return jax.checkpoint(normalise)(x, gain, bias - mean * gain)


def _moments(x: Float[Array, "N H W C"]) -> tuple[Array, Array]:
    x = x.astype(jnp.float32)
    return x.mean((1, 2)), jnp.square(x).mean((1, 2))
