"""STORM: a world-model step, then an actor-critic step on rollouts from fresh contexts."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from wmaudit.agents.latent.agent import LatentAgent
from wmaudit.agents.latent.model import Latent
from wmaudit.agents.storm.model import Fitted, Storm
from wmaudit.agents.storm.settings import StormRun
from wmaudit.data.steps import Steps
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Phase
from wmaudit.training.state import Learner, Metrics, Seen


class History(NamedTuple):
    """The latest steps, the newest last. T is one more than the acting context."""

    frame: UInt8[Array, "B T height width 3"]
    posterior: Float[Array, "B T variables classes"]
    action_before: Int[Array, "B T"]
    first: Bool[Array, "B T"]
    played: Bool[Array, "B T"]  # False until that many steps have passed.


@dataclasses.dataclass(frozen=True)
class StormAgent(LatentAgent):
    config: StormRun

    @functools.cached_property
    def model(self) -> Storm:
        return Storm(self.config.model, self.specs, self.toolkit.compute)

    @property
    def phases_in_play(self) -> tuple[Phase, ...]:
        c, samplers = self.config.model, self.toolkit.samplers
        schedule = (c.prefill, max(c.batch_length, c.rollout_context), c.update_every)
        windows = samplers.windows(c.batch_size, c.batch_length)
        contexts = samplers.windows(c.rollouts, c.rollout_context)
        return (
            Phase("world_model", windows, self._model_phase, *schedule),
            Phase("actor_critic", contexts, self._policy_phase, *schedule),
        )

    def init_memory(self, batch: int) -> History:
        c = self.config.model
        shape = (batch, c.acting_context + 1)
        return History(
            jnp.zeros((*shape, *self.specs.frame.shape), jnp.uint8),
            jnp.zeros((*shape, c.variables, c.classes)),
            jnp.zeros(shape, jnp.int32),
            jnp.zeros(shape, bool),
            jnp.zeros(shape, bool),
        )

    def act(
        self,
        params: Params,
        memory: History,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[History, Array]:
        """Reads the past from position 0, with fresh samples of every z."""
        model, params = self.model, self.model.compute.cast(params)
        weights, keys = params["world_model"], jax.random.split(key)
        memory = self._remember(weights, memory, seen, evaluating)
        batch, length = memory.played.shape
        noise = model.noise(keys[0], batch, length)
        z = model.sample(memory.posterior, noise)
        past = memory.played[:, :-1].sum(1)
        to_front = jax.vmap(lambda x, shift: jnp.roll(x, shift, 0))
        hidden, _ = model.read(
            weights,
            to_front(z[:, :-1], past),
            to_front(memory.action_before[:, 1:], past),
            earliest=model.earliest(to_front(memory.first[:, :-1], past)),
        )
        h = jnp.where(past[:, None] > 0, hidden[jnp.arange(batch), past - 1], 0)
        now, informed = z[:, -1], jnp.ones(batch, bool)
        if not self.config.model.see_current_frame:
            now, informed = model.sample_prior(weights, h, noise[:, -1]).z, past > 0
        noise = self.actor_critic.action_noise(keys[1], batch)
        chosen = self.actor_critic.choose(params, Latent(h, now).features, noise)
        return memory, jnp.where(informed, chosen, noise.argmax(-1))

    def update_model(
        self, learner: Learner, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Learner, Fitted, Metrics]:
        learner, fitted, metrics = super().update_model(learner, batch, key)
        weights = learner.params["world_model"] | {"running": fitted.running}
        params = learner.params | {"world_model": weights}
        return learner._replace(params=params), fitted, metrics

    def _steady(self, states: Fitted) -> Array:
        return states.h_without_dropout

    def _remember(
        self, weights: Params, memory: History, seen: Seen, evaluating: bool
    ) -> History:
        """An evaluation encodes each frame once. In training the encoder has moved."""
        newest = History(
            seen.frame,
            self.model.posterior(weights, seen.frame),
            seen.previous_action,
            seen.first,
            jnp.ones_like(seen.first),
        )
        memory = jax.tree.map(
            lambda old, new: jnp.concatenate([old[:, 1:], new[:, None]], 1),
            memory,
            newest,
        )
        if evaluating:
            return memory
        return memory._replace(posterior=self.model.posterior(weights, memory.frame))

    def _policy_phase(
        self, learner: Learner, contexts: Steps
    ) -> tuple[Learner, Metrics]:
        key, context_key, rollout_key = jax.random.split(learner.key, 3)
        weights = self.model.compute.cast(learner.params["world_model"])
        start = self.model.state_after(weights, contexts, context_key)
        terminal = contexts.terminal[:, -1]
        imagined, mask_metrics = self.imagine(learner, start, terminal, rollout_key)
        learner, metrics = self.actor_critic.update(learner, imagined)
        return learner._replace(key=key), mask_metrics | metrics
