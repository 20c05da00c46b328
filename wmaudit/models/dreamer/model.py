"""DreamerV3's world model: its `Dynamics`, and its loss."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from wmaudit.config.dreamer import DreamerConfig
from wmaudit.data.steps import Steps
from wmaudit.models import pixels
from wmaudit.models.actions import as_vectors, pad_time
from wmaudit.models.dreamer import networks
from wmaudit.models.dreamer.networks import STYLE, part_init
from wmaudit.models.dynamics import Actions, Frames, Prediction
from wmaudit.nets import categorical, two_hot
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.layers import Head, Linear
from wmaudit.nets.parts import Parts
from wmaudit.nets.recurrence import recur


class State(NamedTuple):
    h: Float[Array, "*N D"]
    z: Float[Array, "*N Z"]  # One-hot variables, side by side.

    @property
    def features(self) -> Array:
        return jnp.concatenate([self.h.astype(self.z.dtype), self.z], -1)


class Observed(NamedTuple):
    states: State  # [T, B]
    posterior: Float[Array, "T B variables classes"]  # Logits.


class _Inputs(NamedTuple):
    """All of a posterior step that does not need the state."""

    first: Array
    action_term: Array
    frame_term: Array
    noise: Array


@dataclasses.dataclass(frozen=True)
class Dreamer:
    config: DreamerConfig
    num_actions: int
    frame_size: int
    compute: Compute
    notes: tuple[str, ...] = ()

    def init(self, key: PRNGKeyArray) -> Params:
        return self._parts.init(key) | {"initial_h": jnp.zeros(self.config.state_size)}

    def blank(self, batch: int) -> State:
        """Stands in for the state before a first frame, which replaces it."""
        c = self.config
        return State(
            jnp.zeros((batch, c.state_size)),
            jnp.zeros((batch, c.variables * c.classes), self.compute.dtype),
        )

    def observe(
        self,
        params: Params,
        start: State,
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
    ) -> tuple[Array, State, dict[str, Array]]:
        """The loss of `[T, B]` rows, their posterior states, and its terms."""
        c = self.config
        states, posterior = self.observe(
            params,
            self.blank(batch.first.shape[1]),
            batch.frame,
            jnp.roll(batch.action, 1, 0),
            batch.first.at[0].set(True),
            key,
        )
        log_q, log_p = self._log_probs(params, states, posterior)
        stop = jax.lax.stop_gradient
        goes_on = self._parts.apply(params, "continue", states.features)[..., 0]
        reward = self._parts.apply(params, "reward", states.features)
        terms = {
            "image": pixels.squared_error(self.decode(params, states), batch.frame),
            "reward": two_hot.loss(reward, batch.reward),
            "continue": optax.sigmoid_binary_cross_entropy(goes_on, ~batch.terminal),
            "dynamics": jnp.maximum(categorical.kl(stop(log_q), log_p), c.free_nats),
            "representation": jnp.maximum(
                categorical.kl(log_q, stop(log_p)), c.free_nats
            ),
        }
        means = {name: term.mean() for name, term in terms.items()}
        total = means["image"] + means["reward"] + means["continue"]
        total += c.dynamics_weight * means["dynamics"]
        total += c.representation_weight * means["representation"]
        return total, states, {f"loss/{name}": mean for name, mean in means.items()}

    def encode(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> State:
        states, _ = self._observe_window(params, frames, actions, key)
        return jax.tree.map(lambda x: x[-1], states)

    def with_room(self, state: State, horizon: int) -> State:
        return state

    def noise(self, key: PRNGKeyArray, horizon: int, batch: int) -> Array:
        c = self.config
        shape = (horizon, batch, c.variables, c.classes)
        return categorical.noise(key, shape, c.uniform_mix)

    def step(self, params: Params, state: State, action: Array, noise: Array) -> State:
        h = self._parts.apply(params, "cell", *state, self._action_term(params, action))
        return State(h, self._sample(self._parts.apply(params, "prior", h), noise))

    def latent(self, state: State) -> State:
        return state

    def decode(self, params: Params, latent: State) -> Array:
        return self._parts.convolve(params, "decoder", latent.features)

    def predict(self, params: Params, latent: State) -> Prediction:
        return Prediction(
            reward=two_hot.mean(self._parts.apply(params, "reward", latent.features)),
            ended=self._parts.apply(params, "continue", latent.features)[..., 0] <= 0,
        )

    def prior_entropy(self, params: Params, latent: State) -> Array:
        logits, mix = (
            self._parts.apply(params, "prior", latent.h),
            self.config.uniform_mix,
        )
        return categorical.entropy(categorical.log_probs(logits, mix)).sum(-1)

    def nll(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        """z is drawn from the prior, since the posterior has seen the frame."""
        key, prior_key = jax.random.split(key)
        h = self._observe_window(params, frames, actions, key).states.h[1:]
        noise = self.noise(prior_key, *h.shape[:2])
        guess = State(h, self._sample(self._parts.apply(params, "prior", h), noise))
        predicted = self.decode(params, guess).swapaxes(0, 1)
        return pixels.gaussian_nll(predicted, frames[:, 1:])

    def latent_loss(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        observed = self._observe_window(params, frames, actions, key)
        return categorical.kl(*self._log_probs(params, *observed))[1:].T

    def reconstruct(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        states, _ = self._observe_window(params, frames, actions, key)
        return self.decode(params, states).swapaxes(0, 1)

    def head(self, outputs: int, starts_at_zero: bool = False) -> Head:
        c = self.config
        return Head(outputs, c.width, c.head_layers, STYLE, starts_at_zero)

    @functools.cached_property
    def _parts(self) -> Parts:
        c, side, actions = self.config, self.frame_size, self.num_actions
        h, z, width = c.state_size, c.variables * c.classes, c.width
        halvings = (side // networks.SMALLEST_SIDE).bit_length() - 1
        channels = tuple(c.channels * 2**index for index in range(halvings))
        embedding = networks.SMALLEST_SIDE**2 * channels[-1]
        belief = functools.partial(networks.Belief, width, (c.variables, c.classes))
        cell = networks.Cell(width, part_init(z, z + actions, width))
        action_init = part_init(actions, z + actions, width)
        frame_init = part_init(embedding, h + embedding, width)
        parts: dict[str, tuple[Any, ...]] = {
            "encoder": (networks.Encoder(channels), (side, side, 3)),
            "action_term": (Linear(width, action_init), actions),
            "cell": (cell, h, z, width),
            "prior": (belief(STYLE.hidden_init), h),
            "frame_term": (Linear(width, frame_init), embedding),
            "posterior": (belief(part_init(h, h + embedding, width)), h),
            "decoder": (networks.Decoder(channels), h + z),
            "reward": (self.head(c.bins, starts_at_zero=True), h + z),
            "continue": (self.head(1), h + z),
        }
        return Parts(parts, self.compute)

    def _action_term(self, params: Params, action: Array) -> Array:
        return self._parts.apply(
            params, "action_term", as_vectors(action, self.num_actions)
        )

    def _sample(self, logits: Array, noise: Array) -> Array:
        z = categorical.sample(logits, noise, self.config.uniform_mix)
        return z.reshape(*z.shape[:-2], -1).astype(self.compute.dtype)

    def _initial_state(self, params: Params) -> State:
        h = jnp.tanh(params["initial_h"])
        logits = jax.lax.stop_gradient(self._parts.apply(params, "prior", h))
        return State(h, self._sample(logits, jnp.zeros_like(logits)))

    def _posterior_step(self, weights: Params, state: State, x: _Inputs) -> State:
        state = jax.tree.map(
            lambda initial, old: jnp.where(x.first, initial, old),
            weights["initial"],
            state,
        )
        h = self._parts.apply(weights, "cell", *state, x.action_term)
        logits = self._parts.apply(weights, "posterior", h, x.frame_term)
        return State(h, self._sample(logits, x.noise))

    def _observe_window(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Observed:
        batch, length = frames.shape[:2]
        first = jnp.zeros((length, batch), bool).at[0].set(True)
        previous = pad_time(actions.swapaxes(0, 1), 1, 0, axis=0)
        return self.observe(
            params, self.blank(batch), frames.swapaxes(0, 1), previous, first, key
        )

    def _log_probs(
        self, params: Params, states: State, posterior: Array
    ) -> tuple[Array, Array]:
        """Of the posterior and of the prior."""
        prior, mix = (
            self._parts.apply(params, "prior", states.h),
            self.config.uniform_mix,
        )
        return categorical.log_probs(posterior, mix), categorical.log_probs(prior, mix)
