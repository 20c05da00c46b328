"""What the agents share whose actor-critic reads a state h and a categorical z."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from wmaudit.config.dreamer import DreamerRun
from wmaudit.config.storm import StormRun
from wmaudit.data.replay import Segments
from wmaudit.data.steps import Steps
from wmaudit.models.dreamer.model import Dreamer
from wmaudit.models.dynamics import Actions, Frames, Latent, Rollout, State, imagine
from wmaudit.models.storm.model import Storm
from wmaudit.nets.compute import Params
from wmaudit.training.actor_critic import ActorCritic, Imagined
from wmaudit.training.agent import Learner, Lesson, Metrics
from wmaudit.training.linear_prior import LinearPrior, Scores, clear_of_resets
from wmaudit.training.optimiser import adam, descend


@dataclasses.dataclass(frozen=True)
class LatentAgent:
    """The world-model step with the Linear Prior on h, and the rollout after it."""

    config: DreamerRun | StormRun
    model: Dreamer | Storm

    @property
    def random_steps(self) -> int:
        return self.config.model.prefill

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        c = self.config.model

        def update(learner: Learner, batch: Segments) -> tuple[Learner, Metrics]:
            return self._model_phase(learner, batch.rows)

        shape = (c.batch_size, c.batch_length)
        return (Lesson("world_model", *shape, update, 0, c.update_every),)

    @property
    def actor_critic(self) -> ActorCritic:
        return ActorCritic(
            self.config.actor_critic,
            actor=self.model.head(self.model.num_actions),
            critic=self.model.head(self.config.model.bins, starts_at_zero=True),
            compute=self.model.compute,
        )

    @property
    def prior(self) -> LinearPrior:
        return LinearPrior(self.config.linear_prior)

    def init(self, key: PRNGKeyArray) -> Learner:
        c, keys = self.config.model, jax.random.split(key, 4)
        params, statistics = {"world_model": self.model.init(keys[0])}, {}
        if self.config.lp:
            params["linear_prior"], statistics["linear_prior"] = self.prior.init(
                keys[1], c.state_size
            )
        optimisers = {"world_model": adam(c).init(params)}
        learner = Learner(params, optimisers, statistics, keys[2])
        features = c.state_size + c.variables * c.classes
        return self.actor_critic.init(learner, keys[3], features)

    def update_model(
        self, learner: Learner, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Learner, Any, Metrics]:
        """Of `[T, B]` rows. Also gives the states that the model's loss found."""
        config, keys = self.config, jax.random.split(key)
        cast = self.model.compute.cast

        def loss(params: Params) -> tuple[Array, tuple[Any, Metrics]]:
            params = cast(params)
            total, states, metrics = self.model.loss(
                params["world_model"], batch, keys[0]
            )
            if config.lp:
                metrics["loss/consistency"] = self.prior.loss(
                    params["linear_prior"], states.h, batch.first, keys[1]
                )
                total += config.linear_prior.weight * metrics["loss/consistency"]
            return total, (states, metrics)

        names = ("world_model", "linear_prior") if config.lp else ("world_model",)
        params = {name: learner.params[name] for name in names}
        grads, (states, metrics) = jax.grad(loss, has_aux=True)(params)
        statistics = dict(learner.statistics)
        if config.lp:
            score = self.prior.score(cast(params["linear_prior"]), self._steady(states))
            statistics["linear_prior"], tracked = self.prior.track(
                statistics["linear_prior"], Scores(score, clear_of_resets(batch.first))
            )
            metrics |= tracked
        params, optimiser = descend(
            adam(config.model), params, learner.optimisers["world_model"], grads
        )
        learner = learner._replace(
            params=learner.params | params,
            optimisers=learner.optimisers | {"world_model": optimiser},
            statistics=statistics,
        )
        return learner, states, metrics

    def imagine(
        self,
        learner: Learner,
        start: State,
        terminal: Bool[Array, " B"],
        key: PRNGKeyArray,
    ) -> tuple[Imagined, Metrics]:
        c = self.config.actor_critic
        params, keys = self.model.compute.cast(learner.params), jax.random.split(key, 3)
        rollout = self._rollout(params, start, c.horizon, keys[:2])
        states = jax.tree.map(
            lambda first, rest: jnp.concatenate([first[None], rest]),
            self.model.latent(start),
            rollout.latents,
        )
        reward, ended = self.model.predict(params["world_model"], states)
        weight = jnp.ones(rollout.actions.shape)
        if c.weigh_steps:
            # Whether the first state is terminal is known, so it is not predicted.
            alive = jnp.cumprod(~ended.at[0].set(terminal)[:-1], 0)
            weight = alive * c.discount ** jnp.arange(c.horizon)[:, None]
        trusted = jnp.ones(weight.shape, bool)
        metrics: Metrics = {}
        if self.config.lp:
            trusted, metrics = self.prior.critic_mask(
                params["linear_prior"],
                learner.statistics["linear_prior"],
                states.h,
                keys[2],
            )
        features = states.features.astype(self.model.compute.dtype)
        imagined = Imagined(
            features, rollout.actions, reward[1:], ended[1:], weight, trusted
        )
        return imagined, metrics

    def rollout_after(
        self,
        params: Params,
        frames: Frames,
        actions: Actions,
        horizon: int,
        key: PRNGKeyArray,
    ) -> tuple[Latent, Rollout]:
        keys = jax.random.split(key, 3)
        start: State = self.model.encode(
            params["world_model"], frames, actions, keys[0]
        )
        return self.model.latent(start), self._rollout(params, start, horizon, keys[1:])

    def learnt_reward(self, reward: Any) -> Any:
        return reward

    def _model_phase(self, learner: Learner, batch: Steps) -> tuple[Learner, Metrics]:
        key, model_key = jax.random.split(learner.key)
        batch = jax.tree.map(lambda x: x.swapaxes(0, 1), batch)
        learner, _, metrics = self.update_model(learner, batch, model_key)
        return learner._replace(key=key), metrics

    def _rollout(
        self, params: Params, start: State, horizon: int, keys: PRNGKeyArray
    ) -> Rollout:
        actor_critic, batch = self.actor_critic, len(self.model.latent(start).h)

        def policy(memory: None, latent: Any, noise: Array) -> tuple[None, Array]:
            return memory, actor_critic.choose(params, latent.features, noise)

        noise = actor_critic.action_noise(keys[0], horizon, batch)
        return imagine(self.model, params["world_model"], start, policy, noise, keys[1])

    def _steady(self, states: Any) -> Array:
        """The replayed h as a rollout would have it, for the Linear Prior's threshold."""
        return states.h
