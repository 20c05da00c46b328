"""IRIS: each epoch trains the tokenizer, then the transformer, then the actor-critic."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from wmaudit.config.iris import IrisRun
from wmaudit.data.replay import Replay, Segments, map_frames, sample_segments
from wmaudit.models.dynamics import Actions, Frames, Rollout, imagine
from wmaudit.models.iris.model import EMBEDDINGS, Iris, Latent
from wmaudit.nets import categorical, lpips
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Learner, Lesson, Metrics, Phase, Seen
from wmaudit.training.optimiser import adam, descend
from wmaudit.training.pixel_actor_critic import Dreamt, Memory, PixelActorCritic

Loss = Callable[[Params, PRNGKeyArray], tuple[Array, Metrics]]


class Acting(NamedTuple):
    memory: Memory
    frames: UInt8[Array, "B T height width 3"]  # The burn-in, then the newest.
    in_episode: Int[Array, " B"]  # How many of them belong to this episode.
    played: Int[Array, " B"]


class Coded(NamedTuple):
    """Stands for a frame while the tokenizer is frozen."""

    tokens: Int[Array, "*N 16"]
    image: Float[Array, "*N height width 3"]  # What the policy sees of it.


@dataclasses.dataclass(frozen=True)
class IrisAgent:
    config: IrisRun
    model: Iris
    random_steps: int = 0

    @property
    def phases(self) -> tuple[Phase, ...]:
        c, policy = self.config.model, self.config.actor_critic

        def phase(name: str, offsets: range, update: Any, **more: Any) -> Phase:
            part = self._settings[name]
            sample = functools.partial(
                sample_segments, count=part.batch_size, offsets=offsets
            )
            start = part.wait_epochs * c.epoch_steps
            return Phase(
                name, sample, update, start, 1, c.epoch_steps, part.updates, **more
            )

        return (
            phase("tokenizer", range(1), self.update_tokenizer, constants=self._vgg16),
            phase(
                "transformer",
                range(c.transformer.context),
                self.update_transformer,
                prepare=functools.partial(self._code_replay, self._tokens),
            ),
            phase(
                "actor_critic",
                range(-policy.burn_in, 1),
                self.update_actor_critic,
                prepare=functools.partial(self._code_replay, self._coded),
            ),
        )

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        """No play need be waited for, so the tokenizer starts at once."""
        c = self.config.model

        def lesson(name: str, length: int, update: Any, **more: Any) -> Lesson:
            part = self._settings[name]
            start = max(0, part.wait_epochs - c.tokenizer.wait_epochs) * c.epoch_steps
            schedule = (start, c.epoch_steps, part.updates)
            return Lesson(name, part.batch_size, length, update, *schedule, **more)

        def from_frames(learner: Learner, batch: Segments) -> tuple[Learner, Metrics]:
            weights = self.model.compute.cast(learner.params["world_model"])
            rows = batch.rows._replace(frame=self._tokens(weights, batch.rows.frame))
            return self.update_transformer(learner, batch._replace(rows=rows))

        return (
            lesson("tokenizer", 1, self.update_tokenizer, constants=self._vgg16),
            lesson("transformer", c.transformer.context, from_frames),
        )

    @functools.cached_property
    def actor_critic(self) -> PixelActorCritic:
        model = self.model
        return PixelActorCritic(
            self.config.actor_critic, model.num_actions, model.frame_size, model.compute
        )

    def init(self, key: PRNGKeyArray) -> Learner:
        keys = jax.random.split(key, 3)
        parts = self.model.init(keys[0])
        parts["actor_critic"] = self.actor_critic.init(keys[1])
        optimisers = {name: self._optimiser(name).init(parts[name]) for name in parts}
        return Learner(_joined(parts), optimisers, {}, keys[2])

    def init_memory(self, batch: int) -> Acting:
        length, side = self.config.actor_critic.burn_in + 1, self.model.frame_size
        frames = jnp.zeros((batch, length, side, side, 3), jnp.uint8)
        counts = jnp.zeros((2, batch), jnp.int32)
        return Acting(self.actor_critic.blank(batch), frames, *counts)

    def act(
        self,
        params: Params,
        memory: Acting,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[Acting, Array]:
        """An epoch's new weights rebuild the LSTM from the episode's latest frames."""
        c, params = self.config.actor_critic, self.model.compute.cast(params)
        frames = jnp.concatenate([memory.frames[:, 1:], seen.frame[:, None]], 1)
        length = frames.shape[1]
        in_episode = jnp.where(
            seen.first, 1, jnp.minimum(memory.in_episode + 1, length)
        )
        new_epoch = memory.played % self.config.model.epoch_steps == 0
        anew = seen.first | (new_epoch & (not evaluating))
        oldest = length - jnp.where(anew, in_episode, 1)

        def see(index: Array, lstm: Memory) -> Memory:
            image = self._coded(params["world_model"], frames[:, index]).image
            after = self.actor_critic.see(params["actor_critic"], lstm, image)
            return _where(index >= oldest, after, lstm)

        lstm = _where(anew, self.actor_critic.blank(len(anew)), memory.memory)
        lstm = jax.lax.fori_loop(oldest.min(), length, see, lstm)
        logits = self.actor_critic.logits(params["actor_critic"], lstm)
        logits /= c.evaluation_temperature if evaluating else c.temperature
        noise = categorical.noise(
            key, logits.shape, 0.0 if evaluating else c.random_actions
        )
        memory = Acting(lstm, frames, in_episode, memory.played + 1)
        return memory, jnp.argmax(logits + noise, -1)

    def update_tokenizer(
        self, learner: Learner, batch: Segments, vgg16: Params | None = None
    ) -> tuple[Learner, Metrics]:
        def loss(params: Params, key: PRNGKeyArray) -> tuple[Array, Metrics]:
            return self.model.tokenizer.loss(params, batch.rows.frame[:, 0], vgg16, key)

        return self._descend(learner, "tokenizer", loss)

    def update_transformer(
        self, learner: Learner, batch: Segments
    ) -> tuple[Learner, Metrics]:
        """Of rows with tokens for frames."""

        def loss(params: Params, key: PRNGKeyArray) -> tuple[Array, Metrics]:
            return self.model.loss(params, batch.rows, batch.valid, key)

        return self._descend(learner, "transformer", loss)

    def update_actor_critic(
        self, learner: Learner, batch: Segments
    ) -> tuple[Learner, Metrics]:
        """Of rows with `Coded` frames."""
        key, rollout_key = jax.random.split(learner.key)
        params = self.model.compute.cast(learner.params)
        dreamt = self.dream(params, batch.rows.frame, batch.valid, rollout_key)
        return self._descend(
            learner._replace(key=key),
            "actor_critic",
            lambda params, key: self.actor_critic.loss(params, dreamt),
        )

    def dream(
        self, params: Params, real: Coded, valid: Bool[Array, "B T"], key: PRNGKeyArray
    ) -> Dreamt:
        weights, horizon = params["world_model"], self.config.actor_critic.horizon
        warm, _, rollout = self._rollout(params, real, valid, horizon, key)
        last = self._image(weights, rollout.latents.tokens[-1])
        images = jnp.concatenate([rollout.memories[1], last[None]])
        reward, ended = self.model.predict(weights, rollout.latents)
        return Dreamt(warm, images, rollout.actions, reward, ended)

    def rollout_after(
        self,
        params: Params,
        frames: Frames,
        actions: Actions,
        horizon: int,
        key: PRNGKeyArray,
    ) -> tuple[Latent, Rollout]:
        read = frames[:, -1 - self.config.actor_critic.burn_in :]
        real = self._coded(params["world_model"], read)
        valid = jnp.ones(read.shape[:2], bool)
        return self._rollout(params, real, valid, horizon, key)[1:]

    def learnt_reward(self, reward: Any) -> Any:
        return jnp.sign(reward)

    def _rollout(
        self,
        params: Params,
        real: Coded,
        valid: Bool[Array, "B T"],
        horizon: int,
        key: PRNGKeyArray,
    ) -> tuple[Memory, Latent, Rollout]:
        """The transformer starts from the last frame alone; the rest warm the LSTM."""
        weights, policy_weights = params["world_model"], params["actor_critic"]
        actor_critic, keys, batch = self.actor_critic, jax.random.split(key), len(valid)
        warming = actor_critic.watch(
            policy_weights,
            actor_critic.blank(batch),
            real.image[:, :-1].swapaxes(0, 1),
            valid[:, :-1].T,
        )
        warm = jax.tree.map(lambda x: x[-1], warming)

        def policy(memory: Any, latent: Latent, noise: Array) -> tuple[Any, Array]:
            image = self._image(weights, latent.tokens)
            lstm = actor_critic.see(policy_weights, memory[0], image)
            logits = actor_critic.logits(policy_weights, lstm)
            return (lstm, image), jnp.argmax(logits + noise, -1)

        no_actions = jnp.zeros((batch, 0), jnp.int32)
        start = self.model.start(weights, real.tokens[:, -1:], no_actions)
        shape = (horizon, batch, self.model.num_actions)
        noise, memory = jax.random.gumbel(keys[0], shape), (warm, real.image[:, -1])
        rollout = imagine(self.model, weights, start, policy, noise, keys[1], memory)
        return warm, start.latent, rollout

    @property
    def _settings(self) -> dict[str, Any]:
        return {
            "tokenizer": self.config.model.tokenizer,
            "transformer": self.config.model.transformer,
            "actor_critic": self.config.actor_critic,
        }

    def _optimiser(self, name: str) -> optax.GradientTransformation:
        settings = self._settings[name]
        return adam(settings, getattr(settings, "weight_decay", 0.0), _linear_maps)

    def _descend(
        self, learner: Learner, name: str, loss: Loss
    ) -> tuple[Learner, Metrics]:
        key, loss_key = jax.random.split(learner.key)
        parts, cast = _apart(learner.params), self.model.compute.cast
        gradient = jax.grad(lambda params: loss(cast(params), loss_key), has_aux=True)
        grads, metrics = gradient(parts[name])
        parts[name], optimiser = descend(
            self._optimiser(name), parts[name], learner.optimisers[name], grads
        )
        optimisers = learner.optimisers | {name: optimiser}
        return Learner(_joined(parts), optimisers, learner.statistics, key), metrics

    def _vgg16(self) -> tuple[Params, ...]:
        wanted = self.config.model.tokenizer.perceptual_weight
        return (lpips.weights("vgg16"),) if wanted else ()

    def _code_replay(
        self,
        code: Callable[[Params, Array], Any],
        params: Params,
        replay: Replay,
        rows: Int[Array, ""],
    ) -> Replay:
        """Once for a whole phase, whose batches would hold each frame several times."""
        weights = self.model.compute.cast(params["world_model"])
        chunk = 2 * self.config.model.tokenizer.batch_size
        return map_frames(functools.partial(code, weights), replay, rows, chunk)

    def _tokens(self, weights: Params, frames: Array) -> Array:
        return self.model.tokenizer.tokens(weights["tokenizer"], frames)

    def _image(self, weights: Params, tokens: Array) -> Array:
        return self.model.tokenizer.images(weights["tokenizer"], tokens).clip(-1, 1)

    def _coded(self, weights: Params, frames: Array) -> Coded:
        tokens = self._tokens(weights, frames)
        return Coded(tokens, self._image(weights, tokens))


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


def _where(condition: Bool[Array, " B"], chosen: Memory, other: Memory) -> Memory:
    return jax.tree.map(functools.partial(jnp.where, condition[:, None]), chosen, other)
