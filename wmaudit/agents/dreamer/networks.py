"""DreamerV3's networks. h is the deterministic state, z the one-hot variables."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer, variance_scaling
from jaxtyping import Array, Float

from wmaudit.agents.latent.model import SMALLEST_SIDE
from wmaudit.nets.compute import stored_gradient
from wmaudit.nets.convolution import Doubling, Halving, add_colour
from wmaudit.nets.layers import Linear, Norm, Style

STYLE = Style(
    activation=jax.nn.silu,
    norm_epsilon=1e-3,
    hidden_init=variance_scaling(1.0, "fan_avg", "truncated_normal"),
    output_init=variance_scaling(1.0, "fan_avg", "uniform"),
    bias_init=lambda fan_in: nn.initializers.zeros,
)


def part_init(inputs: int, all_inputs: int, outputs: int) -> Initializer:
    """For some rows of a hidden layer's map, at the scale of the whole map.

    Such a map is kept in parts so that those which need no state can leave the scan.
    """
    share = (inputs + outputs) / (all_inputs + outputs)
    return variance_scaling(share, "fan_avg", "truncated_normal")


def _norm_and_activate(x: Array, name: str) -> Array:
    return STYLE.activation(Norm(STYLE.norm_epsilon, name=name)(x))


class Encoder(nn.Module):
    channels: tuple[int, ...]

    @nn.compact
    def __call__(self, frames: Float[Array, "*N H W 3"]) -> Float[Array, "*N D"]:
        x = frames.reshape(-1, *frames.shape[-3:]) - 0.5
        for index, channels in enumerate(self.channels):
            x = Halving(channels, STYLE.hidden_init, name=f"conv{index}")(x)
            x = _norm_and_activate(x, f"norm{index}")
        return x.reshape(*frames.shape[:-3], -1)


class Decoder(nn.Module):
    channels: tuple[int, ...]  # The encoder's.

    @nn.compact
    def __call__(self, features: Float[Array, "*N D"]) -> Float[Array, "*N H W 3"]:
        *later, first = self.channels
        size = SMALLEST_SIDE**2 * first
        stem = Linear(size, STYLE.output_init, nn.initializers.zeros, name="stem")
        x = stem(features).reshape(-1, SMALLEST_SIDE, SMALLEST_SIDE, first)
        for index, channels in enumerate(reversed(later)):
            x = Doubling(channels, STYLE.hidden_init, name=f"conv{index}")(x)
            x = _norm_and_activate(x, f"norm{index}")
        x = Doubling(3, STYLE.output_init, name="out")(x)
        x = add_colour(x, self.param("out_bias", nn.initializers.zeros, (3,)) + 0.5)
        return x.reshape(*features.shape[:-1], *x.shape[1:])


class Cell(nn.Module):
    """The next h, from h, z and the action's term of the input layer."""

    width: int
    z_init: Initializer

    @nn.compact
    def __call__(self, h: Array, z: Array, action_term: Array) -> Array:
        x = Linear(self.width, self.z_init, name="from_z")(z)
        x = _norm_and_activate(x.astype(jnp.float32) + action_term, "input_norm")
        gates = Linear(3 * h.shape[-1], STYLE.hidden_init, name="gates")
        x = gates(jnp.concat([h, x], axis=-1))
        x = Norm(STYLE.norm_epsilon, name="gates_norm")(x)
        reset, candidate, update = jnp.split(stored_gradient(x), 3, -1)
        update = jax.nn.sigmoid(update - 1)
        return update * jnp.tanh(jax.nn.sigmoid(reset) * candidate) + (1 - update) * h


class LatentHead(nn.Module):
    """The logits of z: the prior, or with a frame's term the posterior."""

    width: int
    shape: tuple[int, int]
    h_init: Initializer

    @nn.compact
    def __call__(self, h: Array, frame_term: Array | float = 0.0) -> Array:
        x = Linear(self.width, self.h_init, name="from_h")(h)
        x = _norm_and_activate(x.astype(jnp.float32) + frame_term, "norm")
        size = self.shape[0] * self.shape[1]
        x = Linear(size, STYLE.output_init, nn.initializers.zeros, name="out")(x)
        return x.reshape(*h.shape[:-1], *self.shape)
