"""STORM's networks. Its transformer is the shared one."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wmaudit.agents.latent.model import SMALLEST_SIDE
from wmaudit.nets.convolution import Doubling, Halving, add_colour
from wmaudit.nets.layers import TORCH_STYLE as STYLE
from wmaudit.nets.layers import Linear, Norm, fan_in_uniform


def _norm_and_activate(x: Array, training: bool, name: str) -> Array:
    norm = nn.BatchNorm(not training, momentum=0.9, epsilon=1e-5, name=name)
    return jax.nn.relu(norm(x))


class Encoder(nn.Module):
    channels: tuple[int, ...]

    @nn.compact
    def __call__(
        self, frames: Float[Array, "*N H W 3"], training: bool = False
    ) -> Float[Array, "*N D"]:
        x = frames.reshape(-1, *frames.shape[-3:])
        for index, channels in enumerate(self.channels):
            x = Halving(channels, STYLE.hidden_init, name=f"conv{index}")(x)
            x = _norm_and_activate(x, training, f"norm{index}")
        return x.reshape(*frames.shape[:-3], -1)


class Decoder(nn.Module):
    channels: tuple[int, ...]  # The encoder's.

    @nn.compact
    def __call__(
        self, z: Float[Array, "*N Z"], training: bool = False
    ) -> Float[Array, "*N H W 3"]:
        *later, first = self.channels
        x = Linear(SMALLEST_SIDE**2 * first, STYLE.hidden_init, name="stem")(z)
        x = x.reshape(-1, SMALLEST_SIDE, SMALLEST_SIDE, first)
        for index, channels in enumerate([*reversed(later), 3]):
            x = _norm_and_activate(x, training, f"norm{index}")
            # PyTorch takes a transposed convolution's fan-in from its outputs.
            init = fan_in_uniform(16 * channels)
            x = Doubling(channels, init, name=f"conv{index}")(x)
        x = add_colour(x, self.param("out_bias", init, (3,)))
        return x.reshape(*z.shape[:-1], *x.shape[1:])


class Mixer(nn.Module):
    """Makes one token of a frame's z and the action taken there."""

    width: int

    @nn.compact
    def __call__(self, z: Array, action: Float[Array, "*N A"]) -> Array:
        # One map in two parts: joined, its rows would not align with the matrix units.
        init = fan_in_uniform(z.shape[-1] + action.shape[-1])
        x = Linear(self.width, init, name="from_z")(z).astype(jnp.float32)
        x += Linear(self.width, init, name="from_action")(action)
        x = STYLE.activation(Norm(STYLE.norm_epsilon, name="norm")(x))
        x = Linear(self.width, STYLE.hidden_init, name="out")(x)
        return Norm(STYLE.norm_epsilon, name="out_norm")(x)
