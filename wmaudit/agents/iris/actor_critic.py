"""IRIS's actor-critic: convolutions and an LSTM, shared by the policy and the value."""

import dataclasses
import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.agents.iris.settings import PixelActorCriticConfig
from wmaudit.core.specs import Specs
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.layers import TORCH_STYLE, Linear, fan_in_uniform
from wmaudit.nets.parts import Parts
from wmaudit.nets.recurrence import recur
from wmaudit.nets.spatial import Conv, max_pool
from wmaudit.training.actor_critic import reinforce
from wmaudit.training.returns import lambda_returns
from wmaudit.training.state import Metrics

_WIDENING = (1, 1, 2, 2)  # Each stage's channels, over the first's.


class Memory(NamedTuple):
    hidden: Float[Array, "*N D"]
    cell: Float[Array, "*N D"]


class Dreamt(NamedTuple):
    """Row t is image t, or the transition out of it."""

    start: Memory  # Before the first image.
    images: Float[Array, "H+1 B height width 3"]
    action: Int[Array, "H B"]
    reward: Float[Array, "H B"]
    ended: Bool[Array, "H B"]


@dataclasses.dataclass(frozen=True)
class PixelActorCritic:
    """Takes `params` as `compute.cast` left them, and images on [-1, 1]."""

    config: PixelActorCriticConfig
    specs: Specs
    compute: Compute

    def init(self, key: PRNGKeyArray) -> Params:
        return self._parts.init(key)

    def blank(self, batch: int) -> Memory:
        return Memory(*jnp.zeros((2, batch, self.config.memory_size)))

    def watch(
        self,
        params: Params,
        start: Memory,
        images: Float[Array, "T B height width 3"],
        valid: Bool[Array, "T B"] | None = None,
    ) -> Memory:
        """The memory after each image. One that is not valid leaves it as it was."""
        valid = jnp.ones(images.shape[:2], bool) if valid is None else valid
        # Window by window, so that a batch split over devices stays where it is.
        flat = jax.lax.collapse(images.swapaxes(0, 1), 0, 2)
        features = self._parts.convolve(params, "trunk", flat)
        terms = self._parts.apply(params, "from_image", features)
        terms = terms.reshape(-1, len(images), terms.shape[-1]).swapaxes(0, 1)
        weights = {"from_memory": params["from_memory"]}
        inputs = (terms, valid[..., None])
        return recur(self._lstm, self.compute.replay_unroll, weights, start, inputs)

    def see(self, params: Params, memory: Memory, image: Array) -> Memory:
        return jax.tree.map(lambda x: x[0], self.watch(params, memory, image[None]))

    def logits(self, params: Params, memory: Memory) -> Array:
        return self._parts.apply(params, "actor", memory.hidden)

    def loss(self, params: Params, dreamt: Dreamt) -> tuple[Array, Metrics]:
        c, memories = self.config, self.watch(params, dreamt.start, dreamt.images)
        value = self._parts.apply(params, "critic", memories.hidden)[..., 0]
        fixed = jax.lax.stop_gradient(value)
        discount = c.discount * ~dreamt.ended
        returns = lambda_returns(dreamt.reward, discount, fixed[1:], fixed[-1], c.trace)
        log_p = jax.nn.log_softmax(self.logits(params, memories)[:-1])
        advantage = returns - fixed[:-1]
        actor, entropy = reinforce(log_p, dreamt.action, advantage, c.entropy_bonus)
        critic = jnp.square(value[:-1] - returns)
        metrics = {
            "loss/actor": actor.mean(),
            "loss/critic": critic.mean(),
            "policy/entropy": entropy.mean(),
            "policy/imagined_return": returns.mean(),
        }
        return (actor + critic).mean(0), metrics

    @functools.cached_property
    def _parts(self) -> Parts:
        c, image, size = self.config, self.specs.frame, self.config.memory_size
        features = (image.height >> len(_WIDENING)) ** 2 * c.channels * _WIDENING[-1]
        gates = Linear(4 * size, fan_in_uniform(size), fan_in_uniform(size))
        parts = {
            "trunk": (_Trunk(c.channels), (1, *image.shape)),
            "from_image": (gates, features),
            "from_memory": (gates, size),
            "actor": (TORCH_STYLE.output_layer(size, self.specs.action.width), size),
            "critic": (TORCH_STYLE.output_layer(size, 1), size),
        }
        return Parts(parts, self.compute)

    def _lstm(self, weights: Params, old: Memory, x: tuple[Array, Array]) -> Memory:
        image_term, valid = x
        gates = image_term + self._parts.apply(weights, "from_memory", old.hidden)
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, -1)
        kept = nn.sigmoid(forget_gate) * old.cell
        cell = kept + nn.sigmoid(input_gate) * jnp.tanh(candidate)
        new = Memory(nn.sigmoid(output_gate) * jnp.tanh(cell), cell)
        return jax.tree.map(functools.partial(jnp.where, valid), new, old)


class _Trunk(nn.Module):
    channels: int

    @nn.compact
    def __call__(self, x: Float[Array, "N H W 3"]) -> Float[Array, "N D"]:
        for index, factor in enumerate(_WIDENING):
            x = nn.relu(max_pool(Conv(factor * self.channels, name=f"conv{index}")(x)))
        return x.reshape(len(x), -1)
