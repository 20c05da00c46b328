"""IRIS: each epoch trains the tokenizer, then the transformer, then the actor-critic."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int, PRNGKeyArray

from wmaudit.agents.iris.actor_critic import Dreamt
from wmaudit.agents.iris.model import Iris, Latent
from wmaudit.agents.iris.policy import IrisPolicy, PolicyMemory
from wmaudit.agents.iris.settings import IrisRun
from wmaudit.agents.iris.tokens import EMBEDDINGS
from wmaudit.data.replay import Replay, Segments, map_frames
from wmaudit.nets import lpips
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.dynamics import Actions, Frames, Rollout
from wmaudit.training.optimiser import descend
from wmaudit.training.state import Learner, Metrics, Seen, swap_time_and_batch
from wmaudit.training.toolkit import Loss

Update = Callable[..., tuple[Learner, Metrics]]
Code = Callable[[Params, Array], Any]  # Of the world model's weights and frames.


@dataclasses.dataclass(frozen=True)
class IrisAgent(Agent):
    config: IrisRun

    @functools.cached_property
    def model(self) -> Iris:
        return Iris(self.config.model, self.specs, self.toolkit.compute)

    @property
    def phases(self) -> tuple[Phase, ...]:
        c, plays = self.config.model, self.config.plays
        # With no play to wait for, the tokenizer starts at once.
        skipped = 0 if plays else c.tokenizer.wait_epochs

        def phase(name: str, offsets: range, update: Update) -> Phase:
            part = self._settings[name]
            sample = self.toolkit.samplers.segments(part.batch_size, offsets)
            start = max(0, part.wait_epochs - skipped) * c.epoch_steps
            return Phase(name, sample, update, start, 1, c.epoch_steps, part.updates)

        def coding(code: Code, name: str, offsets: range, update: Update) -> Phase:
            """Codes a replay once, unless it outgrows all of an epoch's batches."""
            part = self._settings[name]
            drawn = part.updates * part.batch_size * len(offsets)
            if not plays or self.config.steps > drawn:
                return phase(name, offsets, self._on_frames(code, update))
            prepare = functools.partial(self._code_replay, code)
            return phase(name, offsets, update)._replace(prepare=prepare)

        context = range(c.transformer.context)
        tokenizer = phase("tokenizer", range(1), self.update_tokenizer)
        world_model = (
            tokenizer._replace(constants=self._vgg16),
            coding(self.model.tokens, "transformer", context, self.update_transformer),
        )
        if not plays:
            return world_model
        warming, update = (
            range(-self.config.actor_critic.burn_in, 1),
            self.update_actor_critic,
        )
        return *world_model, coding(self.policy.coded, "actor_critic", warming, update)

    @functools.cached_property
    def policy(self) -> IrisPolicy:
        return IrisPolicy(self.config, self.model)

    def init(self, key: PRNGKeyArray) -> Learner:
        keys = jax.random.split(key, 3)
        parts = self.model.init(keys[0])
        parts["actor_critic"] = self.policy.actor_critic.init(keys[1])
        optimisers = {name: self._optimiser(name).init(parts[name]) for name in parts}
        return Learner(_joined(parts), optimisers, {}, keys[2])

    def init_memory(self, batch: int) -> PolicyMemory:
        return self.policy.init_memory(batch)

    def act(
        self,
        params: Params,
        memory: PolicyMemory,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[PolicyMemory, Array]:
        return self.policy.act(params, memory, seen, key, evaluating)

    def update_tokenizer(
        self, learner: Learner, batch: Segments, vgg16: Params | None = None
    ) -> tuple[Learner, Metrics]:
        def loss(
            params: Params, frames: Array, key: PRNGKeyArray
        ) -> tuple[Array, Metrics]:
            return self.model.tokenizer.loss(params, frames, vgg16, key)

        return self._descend(learner, "tokenizer", loss, batch.rows.frame[:, 0])

    def update_transformer(
        self, learner: Learner, batch: Segments
    ) -> tuple[Learner, Metrics]:
        """Of rows with tokens for frames."""
        return self._descend(learner, "transformer", self.model.transformer.loss, batch)

    def update_actor_critic(
        self, learner: Learner, batch: Segments
    ) -> tuple[Learner, Metrics]:
        """Of rows with `Coded` frames."""
        key, rollout_key = jax.random.split(learner.key)
        params = self.model.compute.cast(learner.params)
        dreamt = self.policy.dream(params, batch.rows.frame, batch.valid, rollout_key)

        def loss(
            params: Params, batch: Any, key: PRNGKeyArray
        ) -> tuple[Array, Metrics]:
            start, steps = batch
            found = Dreamt(start, *swap_time_and_batch(steps))
            return self.policy.actor_critic.loss(params, found)

        rollouts = dreamt.start, swap_time_and_batch(dreamt[1:])
        return self._descend(learner._replace(key=key), "actor_critic", loss, rollouts)

    def rollout_after(
        self,
        params: Params,
        frames: Frames,
        actions: Actions,
        horizon: int,
        key: PRNGKeyArray,
    ) -> tuple[Latent, Rollout]:
        read = frames[:, -1 - self.config.actor_critic.burn_in :]
        real = self.policy.coded(params["world_model"], read)
        valid = jnp.ones(read.shape[:2], bool)
        return self.policy.rollout(params, real, valid, horizon, key)[1:]

    def learnt_reward(self, reward: Any) -> Any:
        return jnp.sign(reward)

    @property
    def _settings(self) -> dict[str, Any]:
        return {
            "tokenizer": self.config.model.tokenizer,
            "transformer": self.config.model.transformer,
            "actor_critic": self.config.actor_critic,
        }

    def _optimiser(self, name: str) -> optax.GradientTransformation:
        settings = self._settings[name]
        decay = getattr(settings, "weight_decay", 0.0)
        return self.toolkit.optimiser(settings, decay, _linear_maps)

    def _descend(
        self, learner: Learner, name: str, loss: Loss, batch: Any
    ) -> tuple[Learner, Metrics]:
        key, loss_key = jax.random.split(learner.key)
        parts, cast = _apart(learner.params), self.model.compute.cast
        grads, metrics = self.toolkit.gradient(
            lambda params, *rest: loss(cast(params), *rest),
            parts[name],
            batch,
            loss_key,
        )
        parts[name], optimiser = descend(
            self._optimiser(name), parts[name], learner.optimisers[name], grads
        )
        optimisers = learner.optimisers | {name: optimiser}
        return Learner(_joined(parts), optimisers, learner.statistics, key), metrics

    def _vgg16(self) -> tuple[Params, ...]:
        wanted = self.config.model.tokenizer.perceptual_weight
        return (lpips.weights("vgg16"),) if wanted else ()

    def _on_frames(self, code: Code, update: Update) -> Update:
        """`update`, after coding its batch's frames."""

        def coded_first(learner: Learner, batch: Segments) -> tuple[Learner, Metrics]:
            weights = self.model.compute.cast(learner.params["world_model"])
            rows = batch.rows.with_frame(code(weights, batch.rows.frame))
            return update(learner, batch._replace(rows=rows))

        return coded_first

    def _code_replay(
        self, code: Code, params: Params, replay: Replay, rows: Int[Array, ""]
    ) -> Replay:
        weights = self.model.compute.cast(params["world_model"])
        chunk = 2 * self.config.model.tokenizer.batch_size
        return map_frames(functools.partial(code, weights), replay, rows, chunk)


def _apart(params: Params) -> Params:
    return params["world_model"] | {"actor_critic": params["actor_critic"]}


def _joined(parts: Params) -> Params:
    world_model = {name: parts[name] for name in ("tokenizer", "transformer")}
    return {"world_model": world_model, "actor_critic": parts["actor_critic"]}


def _linear_maps(params: Params) -> Params:
    return jax.tree.map_with_path(
        lambda path, _: path[-1].key == "kernel" and path[0].key not in EMBEDDINGS,
        params,
    )
