"""What the models share whose latent is a deterministic h and a categorical z."""

import abc
import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from wmaudit.agents.latent.settings import LatentConfig
from wmaudit.core.specs import Specs
from wmaudit.core.world_model import Ability
from wmaudit.data.steps import Steps
from wmaudit.nets import categorical
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.layers import Head, Style
from wmaudit.training.dynamics import Actions, Frames

SMALLEST_SIDE = 4  # Encoders halve a frame down to this.

Logits = Float[Array, "*N variables classes"]


class Latent(NamedTuple):
    h: Float[Array, "*N D"]
    z: Float[Array, "*N Z"]  # One-hot variables, side by side.

    @property
    def features(self) -> Array:
        return jnp.concatenate([self.h.astype(self.z.dtype), self.z], -1)


@dataclasses.dataclass(frozen=True)
class LatentModel(abc.ABC):
    """The part of a `Dynamics` that concerns the distribution of z."""

    style: ClassVar[Style]
    abilities: ClassVar[frozenset[Ability]] = frozenset(Ability)

    config: LatentConfig
    specs: Specs
    compute: Compute

    @abc.abstractmethod
    def loss(
        self, params: Params, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Float[Array, " B"], Any, dict[str, Array]]:
        """Of `[B, T]` rows: each one's loss, `[T, B]` states with an `h`, and metrics."""

    @abc.abstractmethod
    def prior(self, params: Params, h: Array) -> Logits: ...

    @abc.abstractmethod
    def one_step(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> tuple[Logits, Logits]:
        """`[B, T-1]`: the posterior and the prior of each frame but the first."""

    def latent_loss(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        logits = self.one_step(params, frames, actions, key)
        return categorical.kl(*map(self._log_probs, logits))

    def surprise(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        log_q, log_p = map(self._log_probs, self.one_step(params, frames, actions, key))
        return categorical.surprise(log_p, jnp.exp(log_q)).mean(-1)

    def noise(self, key: PRNGKeyArray, horizon: int, batch: int) -> Array:
        c = self.config
        shape = (horizon, batch, c.variables, c.classes)
        return categorical.noise(key, shape, c.uniform_mix)

    def sample(self, logits: Logits, noise: Array) -> Array:
        z = categorical.sample(logits, noise, self.config.uniform_mix)
        return jax.lax.collapse(z, -2).astype(self.compute.dtype)

    def sample_prior(self, params: Params, h: Array, noise: Array) -> Latent:
        return Latent(h, self.sample(self.prior(params, h), noise))

    def prior_entropy(self, params: Params, latent: Latent) -> Array:
        log_p = self._log_probs(self.prior(params, latent.h))
        return categorical.entropy(log_p).sum(-1)

    def head(self, outputs: int, starts_at_zero: bool = False) -> Head:
        c = self.config
        return Head(outputs, c.width, c.head_layers, self.style, starts_at_zero)

    @property
    def _channels(self) -> tuple[int, ...]:
        """After each of the encoder's halvings."""
        halvings = (self.specs.frame.height // SMALLEST_SIDE).bit_length() - 1
        return tuple(self.config.channels * 2**index for index in range(halvings))

    def _total(
        self,
        terms: dict[str, Array],
        posterior: Logits,
        prior: Logits,
        time_axis: int,
        floor_mean: bool = False,
    ) -> tuple[Float[Array, " B"], dict[str, Array]]:
        """Each window's loss, of `terms` and the balanced KL, and each one's mean."""
        c, stop = self.config, jax.lax.stop_gradient
        log_q, log_p = self._log_probs(posterior), self._log_probs(prior)
        weights = dict.fromkeys(terms, 1.0)
        weights |= {"dynamics": c.dynamics_weight}
        weights |= {"representation": c.representation_weight}
        kls = {
            "dynamics": categorical.kl(stop(log_q), log_p),
            "representation": categorical.kl(log_q, stop(log_p)),
        }
        means = {name: term.mean() for name, term in terms.items()}
        for name, kl in kls.items():
            if floor_mean:
                kls[name] = jnp.where(kl.mean() > c.free_nats, kl, c.free_nats)
                means[name] = jnp.maximum(kl.mean(), c.free_nats)
            else:
                kls[name] = jnp.maximum(kl, c.free_nats)
                means[name] = kls[name].mean()
        each = (weights[name] * x.mean(time_axis) for name, x in (terms | kls).items())
        metrics = {f"loss/{name}": mean for name, mean in means.items()}
        return functools.reduce(jnp.add, each), metrics

    def _log_probs(self, logits: Logits) -> Array:
        return categorical.log_probs(logits, self.config.uniform_mix)
