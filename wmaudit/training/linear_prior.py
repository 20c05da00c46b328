"""The Linear Prior ("World Model Anomaly Detection with a Latent Linear Prior").

A linear map of the deterministic state s_t predicts the states after it. Imagined
transitions that it predicts much worse than real ones are kept from the critic.
"""

import dataclasses
from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from wmaudit.nets.compute import Params
from wmaudit.nets.layers import Linear
from wmaudit.runs.prior_config import LinearPriorConfig
from wmaudit.training.state import Metrics

_INIT = nn.initializers.variance_scaling(1.0, "fan_avg", "uniform")


class Moments(NamedTuple):
    """Moving averages over real transitions' scores, before bias correction."""

    mean: Array
    square: Array
    quantile: Array
    weight: Array  # The same average of ones.


class Scores(NamedTuple):
    """Of real transitions."""

    score: Float[Array, "T-1 B"]
    valid: Bool[Array, "T-1 B"]


def clear_of_resets(first: Bool[Array, "T B"]) -> Bool[Array, "T-1 B"]:
    """The replayed transitions that a threshold may be taken from.

    DreamerV3's h is one constant where an episode or a window opens. The leap from
    there cannot be predicted, and would swamp the deviation of all the other scores.
    """
    opens = jnp.asarray(first).at[0].set(True)
    return ~opens[:-1] & ~opens[1:]


class _Projection(nn.Module):
    config: LinearPriorConfig

    @nn.compact
    def __call__(self, x: Array) -> tuple[Array, Array]:
        size, zeros = x.shape[-1], nn.initializers.zeros
        for index in range(self.config.layers - 1):
            x = jax.nn.silu(Linear(size, _INIT, zeros, name=f"hidden{index}")(x))
        mean, spread = jnp.split(Linear(2 * size, _INIT, zeros, name="out")(x), 2, -1)
        # Training on samples drives σ to zero, so it has a floor.
        return mean, jax.nn.softplus(spread) + self.config.min_std


@dataclasses.dataclass(frozen=True)
class LinearPrior:
    config: LinearPriorConfig

    def init(self, key: PRNGKeyArray, state_size: int) -> tuple[Params, Moments]:
        params = _Projection(self.config).init(key, jnp.zeros(state_size))["params"]
        return params, Moments(*jnp.zeros(4))

    def project(self, params: Params, states: Array) -> tuple[Array, Array]:
        """μ_t and σ_t."""
        return _Projection(self.config).apply({"params": params}, states)  # type: ignore[return-value]

    def loss(
        self,
        params: Params,
        states: Float[Array, "T B D"],
        first: Bool[Array, "T B"],
        key: PRNGKeyArray,
    ) -> Float[Array, "B T T"]:
        """Eq. 2: the distance from a sample of N(μ_t, σ_t) to s_{t+1+i}, for i < K.

        Pairs that cross a reset or the window's end get no weight, and the rest are
        renormalised. All offsets come from one Gram matrix for each window. The loss is
        the mean of the terms that this returns, one for each pair.
        """
        mean, std = self.project(params, states)
        sample = mean + std * jax.random.normal(key, mean.shape)
        # Distances are the same from any origin, and cancel less from a near one.
        origin = jax.lax.stop_gradient(states.mean(0))
        sample, states = sample - origin, states - origin
        squared = (
            jnp.square(sample).sum(-1).T[:, :, None]
            + jnp.square(states).sum(-1).T[:, None, :]
            - 2 * jnp.einsum("tbd,ubd->btu", sample, states, precision="highest")
        )
        time = jnp.arange(len(states))
        offset = time[None, :] - time[:, None] - 1
        episode = jnp.cumsum(first, 0).T
        paired = (episode[:, :, None] == episode[:, None, :]) & (offset >= 0)
        paired &= offset < self.config.window
        weights = jnp.where(paired, jnp.exp(-self.config.decay * offset), 0)
        weights /= jnp.maximum(weights.sum(-1, keepdims=True), 1)  # Offset 0 weighs 1.
        distance = jnp.sqrt(jnp.maximum(squared, 1e-8))
        return weights * distance * (paired.size / jnp.maximum(paired.any(-1).sum(), 1))

    def score(self, params: Params, states: Float[Array, "T B D"]) -> Array:
        """Eq. 3 for each s_t -> s_{t+1}: the exact mean of the sampled squared distance."""
        mean, std = self.project(params, states[:-1])
        return (jnp.square(states[1:] - mean) + jnp.square(std)).sum(-1)

    def track(self, moments: Moments, real: Scores) -> tuple[Moments, Metrics]:
        """Takes in a replayed batch.

        The paper takes its moments from the K-step loss, which has other units than
        the score that they are compared with. These are the score's own.
        """
        c, (score, valid) = self.config, real
        share = valid / jnp.maximum(valid.sum(), 1)
        quantile = jnp.zeros(())
        if c.threshold == "quantile":
            kept = jnp.where(valid, score, jnp.nan)
            quantile = jnp.nan_to_num(jnp.nanquantile(kept, 1 - c.false_alarms))
        batch = Moments(
            (share * score).sum(), (share * score**2).sum(), quantile, share.sum()
        )
        moments = jax.tree.map(
            lambda old, new: c.momentum * old + (1 - c.momentum) * new, moments, batch
        )
        threshold = self.threshold(moments)
        flagged = (share * (score > threshold)).sum()
        return moments, {"lp/threshold": threshold, "lp/rejected_real": flagged}

    def threshold(self, moments: Moments) -> Array:
        weight = jnp.maximum(moments.weight, 1e-12)
        if self.config.threshold == "quantile":
            return moments.quantile / weight
        mean = moments.mean / weight
        std = jnp.sqrt(jnp.maximum(moments.square / weight - mean**2, 0))
        return mean + self.config.sensitivity * std

    def critic_mask(
        self,
        params: Params,
        moments: Moments,
        states: Float[Array, "H+1 B D"],
        key: PRNGKeyArray,
    ) -> tuple[Bool[Array, "H B"], Metrics]:
        """Marks the imagined transitions that the critic may learn from."""
        chex.assert_rank(states, 3)
        flagged = self.score(params, states) > self.threshold(moments)
        flagged &= moments.weight > 0  # Until then there is no threshold.
        rejected = {
            "flagged": flagged,
            "random": jax.random.bernoulli(key, flagged.mean(), flagged.shape),
            "none": jnp.zeros_like(flagged),
        }[self.config.mask]
        return ~rejected, {"lp/flagged": flagged.mean(), "lp/rejected": rejected.mean()}
