"""IRIS's policy, which sees every frame through the tokenizer: in play and in dreams."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from wmaudit.agents.iris.actor_critic import Dreamt, Memory, PixelActorCritic
from wmaudit.agents.iris.model import Iris, Latent
from wmaudit.agents.iris.settings import IrisRun
from wmaudit.nets import categorical
from wmaudit.nets.compute import Params
from wmaudit.training.dynamics import Rollout, imagine
from wmaudit.training.state import Seen


class PolicyMemory(NamedTuple):
    memory: Memory
    frames: UInt8[Array, "B T height width 3"]  # The burn-in, then the newest.
    in_episode: Int[Array, " B"]  # How many of them belong to this episode.
    played: Int[Array, " B"]


class Coded(NamedTuple):
    """Stands for a frame while the tokenizer is frozen."""

    tokens: Int[Array, "*N 16"]
    image: Float[Array, "*N height width 3"]  # What the policy sees of it.


@dataclasses.dataclass(frozen=True)
class IrisPolicy:
    """`weights` are the world model's part of `params`. Only `act` casts them itself."""

    config: IrisRun
    model: Iris

    @functools.cached_property
    def actor_critic(self) -> PixelActorCritic:
        model = self.model
        return PixelActorCritic(self.config.actor_critic, model.specs, model.compute)

    def init_memory(self, batch: int) -> PolicyMemory:
        length = self.config.actor_critic.burn_in + 1
        frames = jnp.zeros((batch, length, *self.model.specs.frame.shape), jnp.uint8)
        counts = jnp.zeros((2, batch), jnp.int32)
        return PolicyMemory(self.actor_critic.blank(batch), frames, *counts)

    def act(
        self,
        params: Params,
        memory: PolicyMemory,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[PolicyMemory, Array]:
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
            image = self.coded(params["world_model"], frames[:, index]).image
            after = self.actor_critic.see(params["actor_critic"], lstm, image)
            return _where(index >= oldest, after, lstm)

        lstm = _where(anew, self.actor_critic.blank(len(anew)), memory.memory)
        lstm = jax.lax.fori_loop(oldest.min(), length, see, lstm)
        logits = self.actor_critic.logits(params["actor_critic"], lstm)
        logits /= c.evaluation_temperature if evaluating else c.temperature
        noise = categorical.noise(
            key, logits.shape, 0.0 if evaluating else c.random_actions
        )
        memory = PolicyMemory(lstm, frames, in_episode, memory.played + 1)
        return memory, jnp.argmax(logits + noise, -1)

    def dream(
        self, params: Params, real: Coded, valid: Bool[Array, "B T"], key: PRNGKeyArray
    ) -> Dreamt:
        weights, horizon = params["world_model"], self.config.actor_critic.horizon
        warm, _, rollout = self.rollout(params, real, valid, horizon, key)
        last = self._image(weights, rollout.latents.tokens[-1])
        images = jnp.concatenate([rollout.memories[1], last[None]])
        reward, ended = self.model.predict(weights, rollout.latents)
        return Dreamt(warm, images, rollout.actions, reward, ended)

    def rollout(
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
        shape = (horizon, batch, self.model.specs.action.size)
        noise, memory = jax.random.gumbel(keys[0], shape), (warm, real.image[:, -1])
        rollout = imagine(self.model, weights, start, policy, noise, keys[1], memory)
        return warm, start.latent, rollout

    def _image(self, weights: Params, tokens: Array) -> Array:
        return self.model.tokenizer.images(weights["tokenizer"], tokens).clip(-1, 1)

    def coded(self, weights: Params, frames: Array) -> Coded:
        tokens = self.model.tokens(weights, frames)
        return Coded(tokens, self._image(weights, tokens))


def _where(condition: Bool[Array, " B"], chosen: Memory, other: Memory) -> Memory:
    return jax.tree.map(functools.partial(jnp.where, condition[:, None]), chosen, other)
