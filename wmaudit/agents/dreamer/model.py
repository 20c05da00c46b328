"""DreamerV3's world model: its `Dynamics`, and its loss."""

import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt8

from wmaudit.agents.dreamer import networks, probe
from wmaudit.agents.dreamer.networks import STYLE, part_init
from wmaudit.agents.dreamer.settings import DreamerConfig
from wmaudit.agents.latent.model import SMALLEST_SIDE, Latent, LatentModel, Logits
from wmaudit.data.steps import Steps
from wmaudit.nets import pixels, two_hot
from wmaudit.nets.actions import pad_time
from wmaudit.nets.compute import Params
from wmaudit.nets.layers import Linear
from wmaudit.nets.parts import Parts
from wmaudit.nets.recurrence import recur
from wmaudit.training.dynamics import Actions, Frames, Prediction
from wmaudit.training.state import swap_time_and_batch


class Observed(NamedTuple):
    states: Latent  # [T, B]
    posterior: Logits


class _Inputs(NamedTuple):
    """All of a posterior step that does not need the state."""

    first: Array
    action_term: Array
    frame_term: Array
    noise: Array


@dataclasses.dataclass(frozen=True)
class Dreamer(LatentModel):
    """Its state is its latent."""

    style = STYLE
    notes: ClassVar[tuple[str, ...]] = ()

    config: DreamerConfig

    def init(self, key: PRNGKeyArray) -> Params:
        c = self.config
        params = self._parts.init(key) | {"initial_h": jnp.zeros(c.state_size)}
        if c.probe_weight:
            sizes = c.variables * c.classes, self.specs.frame.height
            params["probe"] = probe.init(jax.random.fold_in(key, 1), *sizes)
        return params

    def blank(self, batch: int) -> Latent:
        """Stands in for the state before a first frame, which replaces it."""
        c = self.config
        return Latent(
            jnp.zeros((batch, c.state_size)),
            jnp.zeros((batch, c.variables * c.classes), self.compute.dtype),
        )

    def observe(
        self,
        params: Params,
        start: Latent,
        frames: UInt8[Array, "T B height width 3"],
        previous_actions: Int[Array, "T B"],
        first: Bool[Array, "T B"],
        key: PRNGKeyArray,
    ) -> Observed:
        embedding = self._parts.convolve(params, "encoder", frames / 255)
        inputs = _Inputs(
            first[..., None],
            self._action_term(params, previous_actions) * ~first[..., None],
            self._parts.apply(params, "frame_term", embedding),
            self.noise(key, *first.shape),
        )
        weights = {name: params[name] for name in ("cell", "posterior")}
        weights["initial"] = self._initial_state(params)
        states = recur(
            self._posterior_step, self.compute.replay_unroll, weights, start, inputs
        )
        posterior = self._parts.apply(params, "posterior", states.h, inputs.frame_term)
        return Observed(states, posterior)

    def loss(
        self, params: Params, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Array, Latent, dict[str, Array]]:
        batch = swap_time_and_batch(batch)
        states, posterior = self.observe(
            params,
            self.blank(batch.first.shape[1]),
            batch.frame,
            jnp.roll(batch.action, 1, 0),
            batch.first.at[0].set(True),
            key,
        )
        goes_on = self._parts.apply(params, "continue", states.features)[..., 0]
        reward = self._parts.apply(params, "reward", states.features)
        terms = {
            "image": pixels.squared_error(self.decode(params, states), batch.frame),
            "reward": two_hot.loss(reward, batch.reward),
            "continue": optax.sigmoid_binary_cross_entropy(goes_on, ~batch.terminal),
        }
        if weight := self.config.probe_weight:
            terms["probe"] = weight * probe.loss(
                params["probe"], posterior, batch.frame
            )
        total, metrics = self._total(terms, posterior, self.prior(params, states.h), 0)
        return total, states, metrics

    def prior(self, params: Params, h: Array) -> Logits:
        return self._parts.apply(params, "prior", h)

    def encode(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Latent:
        states, _ = self._observe_window(params, frames, actions, key)
        return jax.tree.map(lambda x: x[-1], states)

    def with_room(self, state: Latent, horizon: int) -> Latent:
        return state

    def step(
        self, params: Params, state: Latent, action: Array, noise: Array
    ) -> Latent:
        h = self._parts.apply(params, "cell", *state, self._action_term(params, action))
        return self.sample_prior(params, h, noise)

    def latent(self, state: Latent) -> Latent:
        return state

    def decode(self, params: Params, latent: Latent) -> Array:
        return self._parts.convolve(params, "decoder", latent.features)

    def predict(self, params: Params, latent: Latent) -> Prediction:
        return Prediction(
            reward=two_hot.mean(self._parts.apply(params, "reward", latent.features)),
            ended=self._parts.apply(params, "continue", latent.features)[..., 0] <= 0,
        )

    def nll(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        """z is drawn from the prior, since the posterior has seen the frame."""
        key, prior_key = jax.random.split(key)
        h = self._observe_window(params, frames, actions, key).states.h[1:]
        sampled = self.sample_prior(params, h, self.noise(prior_key, *h.shape[:2]))
        predicted = self.decode(params, sampled).swapaxes(0, 1)
        return pixels.gaussian_nll(predicted, frames[:, 1:])

    def one_step(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> tuple[Logits, Logits]:
        states, posterior = self._observe_window(params, frames, actions, key)
        return swap_time_and_batch((posterior[1:], self.prior(params, states.h[1:])))

    def reconstruct(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        states, _ = self._observe_window(params, frames, actions, key)
        return self.decode(params, states).swapaxes(0, 1)

    @functools.cached_property
    def _parts(self) -> Parts:
        c, actions = self.config, self.specs.action.width
        h, z, width = c.state_size, c.variables * c.classes, c.width
        channels = self._channels
        embedding = SMALLEST_SIDE**2 * channels[-1]
        latent_head = functools.partial(
            networks.LatentHead, width, (c.variables, c.classes)
        )
        cell = networks.Cell(width, part_init(z, z + actions, width))
        action_init = part_init(actions, z + actions, width)
        frame_init = part_init(embedding, h + embedding, width)
        parts: dict[str, tuple[Any, ...]] = {
            "encoder": (networks.Encoder(channels), self.specs.frame.shape),
            "action_term": (Linear(width, action_init), actions),
            "cell": (cell, h, z, width),
            "prior": (latent_head(STYLE.hidden_init), h),
            "frame_term": (Linear(width, frame_init), embedding),
            "posterior": (latent_head(part_init(h, h + embedding, width)), h),
            "decoder": (networks.Decoder(channels), h + z),
            "reward": (self.head(c.bins, starts_at_zero=True), h + z),
            "continue": (self.head(1), h + z),
        }
        return Parts(parts, self.compute)

    def _action_term(self, params: Params, action: Array) -> Array:
        return self._parts.apply(
            params, "action_term", self.specs.action.vectors(action)
        )

    def _initial_state(self, params: Params) -> Latent:
        h = jnp.tanh(params["initial_h"])
        logits = jax.lax.stop_gradient(self.prior(params, h))
        return Latent(h, self.sample(logits, jnp.zeros_like(logits)))

    def _posterior_step(self, weights: Params, state: Latent, x: _Inputs) -> Latent:
        state = jax.tree.map(
            lambda initial, old: jnp.where(x.first, initial, old),
            weights["initial"],
            state,
        )
        h = self._parts.apply(weights, "cell", *state, x.action_term)
        logits = self._parts.apply(weights, "posterior", h, x.frame_term)
        return Latent(h, self.sample(logits, x.noise))

    def _observe_window(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Observed:
        batch, length = frames.shape[:2]
        first = jnp.zeros((length, batch), bool).at[0].set(True)
        previous = pad_time(actions.swapaxes(0, 1), 1, 0, axis=0)
        return self.observe(
            params, self.blank(batch), frames.swapaxes(0, 1), previous, first, key
        )
