"""The actor and the critic that learn from imagined latent states."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.nets import categorical, two_hot
from wmaudit.nets.compute import Params
from wmaudit.nets.layers import Head
from wmaudit.training.actor_critic_config import ActorCriticConfig
from wmaudit.training.optimiser import descend
from wmaudit.training.returns import lambda_returns
from wmaudit.training.state import Learner, Metrics, swap_time_and_batch
from wmaudit.training.toolkit import Toolkit

_NETWORKS = ("actor", "critic")
_PERCENTILES = (5, 95)


class Imagined(NamedTuple):
    """Row t is state t, or the transition out of it."""

    features: Float[Array, "H+1 B D"]
    action: Int[Array, "H B"]
    reward: Float[Array, "H B"]
    ended: Bool[Array, "H B"]
    weight: Float[Array, "H B"]
    trusted: Bool[Array, "H B"]  # The critic learns from these alone.


class Statistics(NamedTuple):
    slow_critic: Params
    return_range: Float[Array, " 2"]  # Moving 5th and 95th percentiles.
    updates: Int[Array, ""]


@dataclasses.dataclass(frozen=True)
class ActorCritic:
    config: ActorCriticConfig
    actor: Head
    critic: Head
    toolkit: Toolkit

    def init(self, learner: Learner, key: PRNGKeyArray, features: int) -> Learner:
        """Adds its networks to `learner`."""
        keys, example = jax.random.split(key), jnp.zeros(features)
        params = {
            "actor": self.actor.init(keys[0], example)["params"],
            "critic": self.critic.init(keys[1], example)["params"],
        }
        statistics = Statistics(
            params["critic"], jnp.zeros(2), jnp.zeros((), jnp.int32)
        )
        return self._put(learner, params, self._optimiser.init(params), statistics)

    def action_noise(self, key: PRNGKeyArray, *shape: int) -> Array:
        classes = self.actor.outputs
        return categorical.noise(key, (*shape, classes), self.config.uniform_mix)

    def choose(self, params: Params, features: Array, noise: Array) -> Array:
        """`params` as `compute.cast` left them."""
        logits = _apply(self.actor, params["actor"], features)
        return jnp.argmax(logits + noise, -1)

    def update(self, learner: Learner, imagined: Imagined) -> tuple[Learner, Metrics]:
        params = {name: learner.params[name] for name in _NETWORKS}
        old: Statistics = learner.statistics["actor_critic"]

        def loss(
            params: Params, batch: Imagined, key: PRNGKeyArray
        ) -> tuple[Array, Any]:
            return self.loss(params, old, swap_time_and_batch(batch))

        grads, (return_range, metrics) = self.toolkit.gradient(
            loss, params, swap_time_and_batch(imagined), learner.key
        )
        params, optimiser = descend(
            self._optimiser, params, learner.optimisers["actor_critic"], grads
        )
        restart = self.config.slow_restart & (old.updates == 0)
        rate = jnp.where(restart, 1.0, self.config.slow_rate)
        slow: Any = optax.incremental_update(params["critic"], old.slow_critic, rate)
        statistics = Statistics(slow, return_range, old.updates + 1)
        return self._put(learner, params, optimiser, statistics), metrics

    def loss(
        self, params: Params, statistics: Statistics, imagined: Imagined
    ) -> tuple[Array, tuple[Array, Metrics]]:
        """For each rollout, the sum of both networks' losses, which share no gradient."""
        c, params = self.config, self.toolkit.compute.cast(params)
        features = imagined.features
        value_logits = _apply(self.critic, params["critic"], features)
        value = jax.lax.stop_gradient(two_hot.mean(value_logits))
        returns = self._returns(imagined, value)
        return_range = optax.incremental_update(
            self._percentiles(returns), statistics.return_range, 1 - c.scale_momentum
        )
        low, high = jnp.asarray(return_range)
        advantage = (returns - value[:-1]) / jnp.maximum(1, high - low)

        logits = _apply(self.actor, params["actor"], features[:-1])
        log_p = categorical.log_probs(logits, c.uniform_mix)
        actor, entropy = reinforce(log_p, imagined.action, advantage, c.entropy_bonus)
        actor *= imagined.weight

        slow = self._slow_target(statistics.slow_critic, imagined)
        critic = two_hot.loss(value_logits[:-1], returns)
        critic += two_hot.loss(value_logits[:-1], slow)
        critic *= imagined.weight * imagined.trusted
        metrics = {
            "loss/actor": actor.mean(),
            "loss/critic": critic.mean(),
            "policy/entropy": entropy.mean(),
            "policy/imagined_return": returns.mean(),
            "policy/return_scale": high - low,
        }
        return (actor + critic).mean(0), (jnp.asarray(return_range), metrics)

    def _returns(self, imagined: Imagined, value: Float[Array, "H+1 B"]) -> Array:
        c = self.config
        mixed_in = value[1:] if c.bootstrap == "next" else value[:-1]
        discount = c.discount * ~imagined.ended
        return lambda_returns(imagined.reward, discount, mixed_in, value[-1], c.trace)

    def _slow_target(self, slow_critic: Params, imagined: Imagined) -> Array:
        def value(features: Array) -> Array:
            params = self.toolkit.compute.cast(slow_critic)
            return two_hot.mean(_apply(self.critic, params, features))

        if self.config.slow_target == "value":
            return value(imagined.features[:-1])
        return self._returns(imagined, value(imagined.features))

    def _percentiles(self, returns: Array) -> Array:
        if self.config.percentiles == "linear":
            return jnp.percentile(returns, jnp.array(_PERCENTILES))
        ranks = [max(1, returns.size * each // 100) for each in _PERCENTILES]
        return jnp.sort(returns.ravel(), stable=False)[jnp.array(ranks) - 1]

    @property
    def _optimiser(self) -> optax.GradientTransformation:
        if self.config.joint_clip:
            return self.toolkit.optimiser(self.config)
        each = {name: self.toolkit.optimiser(self.config) for name in _NETWORKS}
        return optax.partition(each, {name: name for name in _NETWORKS})  # type: ignore[arg-type]

    @staticmethod
    def _put(
        learner: Learner, params: Params, optimiser: Any, statistics: Statistics
    ) -> Learner:
        return learner._replace(
            params=learner.params | params,
            optimisers=learner.optimisers | {"actor_critic": optimiser},
            statistics=learner.statistics | {"actor_critic": statistics},
        )


def reinforce(
    log_p: Float[Array, "H B A"],
    action: Int[Array, "H B"],
    advantage: Float[Array, "H B"],
    entropy_bonus: float,
) -> tuple[Float[Array, "H B"], Float[Array, "H B"]]:
    """Each step's policy loss, and the policy's entropy there."""
    taken = (log_p * jax.nn.one_hot(action, log_p.shape[-1])).sum(-1)
    entropy = categorical.entropy(log_p)
    return -(taken * advantage + entropy_bonus * entropy), entropy


def _apply(head: Head, params: Params, features: Array) -> Any:
    return head.apply({"params": params}, features)
