"""What the models share whose latent is a deterministic h and a categorical z."""

import abc
import dataclasses
import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from wmaudit.config.dreamer import DreamerConfig
from wmaudit.config.storm import StormConfig
from wmaudit.nets import categorical
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.layers import Head, Style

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

    config: DreamerConfig | StormConfig
    num_actions: int
    frame_size: int
    compute: Compute

    @abc.abstractmethod
    def prior(self, params: Params, h: Array) -> Logits: ...

    def noise(self, key: PRNGKeyArray, horizon: int, batch: int) -> Array:
        c = self.config
        shape = (horizon, batch, c.variables, c.classes)
        return categorical.noise(key, shape, c.uniform_mix)

    def sample(self, logits: Logits, noise: Array) -> Array:
        z = categorical.sample(logits, noise, self.config.uniform_mix)
        return jax.lax.collapse(z, -2).astype(self.compute.dtype)

    def guess(self, params: Params, h: Array, noise: Array) -> Latent:
        """With a z from the prior."""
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
        halvings = (self.frame_size // SMALLEST_SIDE).bit_length() - 1
        return tuple(self.config.channels * 2**index for index in range(halvings))

    def _kl(self, posterior: Logits, prior: Logits) -> Array:
        return categorical.kl(self._log_probs(posterior), self._log_probs(prior))

    def _total(
        self,
        terms: dict[str, Array],
        posterior: Logits,
        prior: Logits,
        floor_mean: bool = False,
    ) -> tuple[Array, dict[str, Array]]:
        """The loss and its metrics: the means of `terms`, and the balanced KL."""
        c, stop = self.config, jax.lax.stop_gradient
        log_q, log_p = self._log_probs(posterior), self._log_probs(prior)

        def floored(kl: Array) -> Array:
            return jnp.maximum(kl.mean() if floor_mean else kl, c.free_nats).mean()

        means = {name: term.mean() for name, term in terms.items()}
        total = functools.reduce(jnp.add, means.values())
        means["dynamics"] = floored(categorical.kl(stop(log_q), log_p))
        means["representation"] = floored(categorical.kl(log_q, stop(log_p)))
        total += c.dynamics_weight * means["dynamics"]
        total += c.representation_weight * means["representation"]
        return total, {f"loss/{name}": mean for name, mean in means.items()}

    def _log_probs(self, logits: Logits) -> Array:
        return categorical.log_probs(logits, self.config.uniform_mix)
