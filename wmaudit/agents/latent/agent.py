"""What the agents share whose actor-critic reads a state h and a categorical z."""

import abc
import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from wmaudit.agents.latent.settings import LatentRun
from wmaudit.data.steps import Steps
from wmaudit.nets.compute import Params
from wmaudit.training.actor_critic import ActorCritic, Imagined
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.dynamics import Actions, Frames, Latent, Rollout, State, imagine
from wmaudit.training.linear_prior import Scores, clear_of_resets
from wmaudit.training.optimiser import descend
from wmaudit.training.state import Learner, Metrics


@dataclasses.dataclass(frozen=True)
class LatentAgent(Agent):
    """The world-model step with any Linear Prior on h, and the rollout after it."""

    config: LatentRun

    @property
    @abc.abstractmethod
    def model(self) -> Any:
        """A `LatentModel` that is a `Dynamics`."""

    @property
    @abc.abstractmethod
    def phases_in_play(self) -> tuple[Phase, ...]: ...

    @property
    def phases(self) -> tuple[Phase, ...]:
        if self.config.plays:
            return self.phases_in_play
        c = self.config.model
        windows = self.toolkit.samplers.windows(c.batch_size, c.batch_length)
        return (Phase("world_model", windows, self._model_phase, every=c.update_every),)

    @property
    def random_steps(self) -> int:
        return self.config.model.prefill

    @property
    def actor_critic(self) -> ActorCritic:
        return ActorCritic(
            self.config.actor_critic,
            actor=self.model.head(self.specs.action.width),
            critic=self.model.head(self.config.model.bins, starts_at_zero=True),
            toolkit=self.toolkit,
        )

    def init(self, key: PRNGKeyArray) -> Learner:
        c, keys = self.config.model, jax.random.split(key, 4)
        params, statistics = {"world_model": self.model.init(keys[0])}, {}
        if prior := self.toolkit.prior:
            params["linear_prior"], statistics["linear_prior"] = prior.init(
                keys[1], c.state_size
            )
        optimisers = {"world_model": self.toolkit.optimiser(c).init(params)}
        learner = Learner(params, optimisers, statistics, keys[2])
        features = c.state_size + c.variables * c.classes
        return self.actor_critic.init(learner, keys[3], features)

    def model_loss(
        self, params: Params, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Array, tuple[Any, Metrics]]:
        """Of each window of `[B, T]` rows. Also gives the states that it found."""
        params, keys = self.toolkit.compute.cast(params), jax.random.split(key)
        each, states, metrics = self.model.loss(params["world_model"], batch, keys[0])
        if prior := self.toolkit.prior:
            terms = prior.loss(params["linear_prior"], states.h, batch.first.T, keys[1])
            metrics["loss/consistency"] = terms.mean()
            each += prior.config.weight * terms.mean((1, 2))
        return each, (states, metrics)

    def update_model(
        self, learner: Learner, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Learner, Any, Metrics]:
        kit, prior = self.toolkit, self.toolkit.prior
        names = ("world_model", "linear_prior") if prior else ("world_model",)
        params = {name: learner.params[name] for name in names}
        grads, (states, metrics) = kit.gradient(self.model_loss, params, batch, key)
        statistics = dict(learner.statistics)
        if prior:
            weights = kit.compute.cast(params["linear_prior"])
            score = prior.score(weights, self._steady(states))
            statistics["linear_prior"], tracked = prior.track(
                statistics["linear_prior"],
                Scores(score, clear_of_resets(batch.first.T)),
            )
            metrics |= tracked
        optimiser = kit.optimiser(self.config.model)
        params, state = descend(
            optimiser, params, learner.optimisers["world_model"], grads
        )
        learner = learner._replace(
            params=learner.params | params,
            optimisers=learner.optimisers | {"world_model": state},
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
        if prior := self.toolkit.prior:
            trusted, metrics = prior.critic_mask(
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

    def _model_phase(self, learner: Learner, batch: Steps) -> tuple[Learner, Metrics]:
        key, model_key = jax.random.split(learner.key)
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
