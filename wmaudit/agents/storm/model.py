"""STORM's world model: its `Dynamics`, and its loss.

The hidden state at position t has read frame t and the action taken there. It predicts
that action's reward and end, and the z of frame t + 1, with which it makes a `Latent`.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.agents.latent.model import SMALLEST_SIDE, Latent, LatentModel, Logits
from wmaudit.agents.storm import networks
from wmaudit.agents.storm.settings import StormConfig
from wmaudit.core.errors import UserError
from wmaudit.data.steps import Steps
from wmaudit.nets import pixels, two_hot
from wmaudit.nets.actions import pad_time
from wmaudit.nets.compute import Params
from wmaudit.nets.layers import TORCH_STYLE as STYLE
from wmaudit.nets.layers import Head
from wmaudit.nets.parts import Parts
from wmaudit.nets.transformer import Cache, Transformer
from wmaudit.training.dynamics import Actions, Frames, Prediction

# Their BatchNorm averages are `params["running"]`.
_NORMALISED = ("encoder", "decoder")


class State(NamedTuple):
    latent: Latent
    cache: Cache
    earliest: Int[Array, "B 1"] | None = None  # The first position that it may see.


class Fitted(NamedTuple):
    """What a loss leaves for the rest of an update."""

    h: Float[Array, "T B D"]
    h_without_dropout: Float[Array, "T B D"]
    running: Params  # Moved towards this batch.


@dataclasses.dataclass(frozen=True)
class Storm(LatentModel):
    style = STYLE

    config: StormConfig

    @property
    def notes(self) -> tuple[str, ...]:
        c = self.config
        if c.batch_length == c.positions:
            return ()
        return (f"STORM trained only its first {c.batch_length} positions.",)

    def init(self, key: PRNGKeyArray) -> Params:
        variables = self._parts.variables(key)
        running = {name: variables[name]["batch_stats"] for name in _NORMALISED}
        params = {name: each["params"] for name, each in variables.items()}
        return params | {"running": running}

    def loss(
        self, params: Params, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Array, Fitted, dict[str, Array]]:
        keys, rows = jax.random.split(key), batch
        embedding, encoder = self._convolve(params, "encoder", rows.frame / 255, True)
        posterior = self._logits(params, "posterior", embedding)
        z = self.sample(posterior, self.noise(keys[0], *rows.first.shape))
        decoded, decoder = self._convolve(params, "decoder", z, True)
        earliest = self.earliest(rows.first)
        h, _ = self.read(params, z, rows.action, None, earliest, keys[1])
        steady, _ = self.read(params, z, rows.action, None, earliest)
        reward = self._parts.apply(params, "reward", h)
        end = self._parts.apply(params, "end", h)[..., 0]
        terms = {
            "image": pixels.squared_error(decoded, rows.frame),
            "reward": two_hot.loss(reward, rows.reward),
            "end": optax.sigmoid_binary_cross_entropy(end, rows.terminal),
        }
        total, metrics = self._total(
            terms,
            posterior[:, 1:],
            self.prior(params, h[:, :-1]),
            1,
            self.config.floor_mean_kl,
        )
        running = {"encoder": encoder, "decoder": decoder}
        fitted = Fitted(h.swapaxes(0, 1), steady.swapaxes(0, 1), running)
        return total, fitted, metrics

    def posterior(self, params: Params, frames: Array) -> Logits:
        """From the frame alone."""
        embedding, _ = self._convolve(params, "encoder", frames / 255)
        return self._logits(params, "posterior", embedding)

    def prior(self, params: Params, h: Array) -> Logits:
        return self._logits(params, "prior", h)

    def earliest(self, first: Bool[Array, "B T"]) -> Int[Array, "B T"] | None:
        """Where each position's game opens, if attention must stop there."""
        if self.config.attend_across_games:
            return None
        return jax.lax.cummax(first * jnp.arange(first.shape[1]), axis=1)

    def read(
        self,
        params: Params,
        z: Float[Array, "B T Z"],
        actions: Int[Array, "B T"],
        cache: Cache | None = None,
        earliest: Array | None = None,
        dropout_key: PRNGKeyArray | None = None,
    ) -> tuple[Float[Array, "B T D"], Cache]:
        self._check_fits(z.shape[1])
        action = self.specs.action.vectors(actions)
        tokens = self._parts.apply(params, "mixer", z, action)
        return self._parts.apply(
            params, "transformer", tokens, cache, dropout_key, earliest
        )

    def state_after(self, params: Params, context: Steps, key: PRNGKeyArray) -> State:
        """What the last action of `[B, T]` rows leads to, by the prior."""
        noise = self.noise(key, len(context.first), context.first.shape[1] + 1)
        z = self.sample(self.posterior(params, context.frame), noise[:, :-1])
        earliest = self.earliest(context.first)
        h, cache = self.read(params, z, context.action, None, earliest)
        latent = self.sample_prior(params, h[:, -1], noise[:, -1])
        return State(latent, cache, None if earliest is None else earliest[:, -1:])

    def encode(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> State:
        _, z = self._observe(params, frames, key)
        # One more position, dropped again, so that a single frame needs no other path.
        h, cache = self.read(params, z, pad_time(actions, 0, 1))
        h = jnp.pad(h, ((0, 0), (1, 0), (0, 0)))[:, -2]
        return State(Latent(h, z[:, -1]), cache.resized(actions.shape[1]))

    def with_room(self, state: State, horizon: int) -> State:
        slots = state.cache.slots + horizon
        self._check_fits(slots)
        return state._replace(cache=Cache.full(state.cache.layers).resized(slots))

    def step(self, params: Params, state: State, action: Array, noise: Array) -> State:
        z, action = state.latent.z[:, None], action[:, None]
        h, cache = self.read(params, z, action, state.cache, state.earliest)
        return State(self.sample_prior(params, h[:, 0], noise), cache, state.earliest)

    def latent(self, state: State) -> Latent:
        return state.latent

    def decode(self, params: Params, latent: Latent) -> Array:
        return self._convolve(params, "decoder", latent.z)[0]

    def predict(self, params: Params, latent: Latent) -> Prediction:
        return Prediction(
            reward=two_hot.mean(self._parts.apply(params, "reward", latent.h)),
            ended=self._parts.apply(params, "end", latent.h)[..., 0] > 0,
        )

    def nll(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        """z is drawn from the prior, since the posterior has seen the frame."""
        key, prior_key = jax.random.split(key)
        _, z = self._observe(params, frames[:, :-1], key)
        h, _ = self.read(params, z, actions)
        sampled = self.sample_prior(params, h, self.noise(prior_key, *h.shape[:2]))
        return pixels.gaussian_nll(self.decode(params, sampled), frames[:, 1:])

    def one_step(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> tuple[Logits, Logits]:
        posterior, z = self._observe(params, frames, key)
        h, _ = self.read(params, z[:, :-1], actions)
        return posterior[:, 1:], self.prior(params, h)

    def reconstruct(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        _, z = self._observe(params, frames, key)
        return self._convolve(params, "decoder", z)[0]

    def head(self, outputs: int, starts_at_zero: bool = False) -> Head:
        return super().head(outputs, starts_at_zero and self.config.zero_outputs)

    @functools.cached_property
    def _parts(self) -> Parts:
        c = self.config
        h, z = c.state_size, c.variables * c.classes
        channels = self._channels
        embedding = SMALLEST_SIDE**2 * channels[-1]
        transformer = Transformer(
            layers=c.layers,
            heads=c.heads,
            hidden=2 * h,
            positions=c.positions,
            dropout=c.dropout,
            pre_norm=False,
            style=dataclasses.replace(STYLE, norm_epsilon=1e-6),
            position_init=nn.initializers.normal(1.0),
        )
        parts = {
            "encoder": (networks.Encoder(channels), self.specs.frame.shape),
            "posterior": (STYLE.output_layer(embedding, z), embedding),
            "decoder": (networks.Decoder(channels), z),
            "mixer": (networks.Mixer(h), z, self.specs.action.width),
            "transformer": (transformer, (1, 1, h)),
            "prior": (STYLE.output_layer(h, z), h),
            "reward": (self.head(c.bins, starts_at_zero=True), h),
            "end": (self.head(1), h),
        }
        return Parts(parts, self.compute)

    def _convolve(
        self, params: Params, name: str, x: Array, training: bool = False
    ) -> tuple[Array, Params]:
        """The output and the running averages. Only `training` uses the batch's own."""

        def network(variables: Params, x: Array) -> Any:
            module = self._parts.networks[name][0]
            return module.apply(variables, x, training, mutable="batch_stats")

        running = jax.lax.stop_gradient(params["running"][name])
        variables = {"params": params[name], "batch_stats": running}
        output, moved = self.compute.convolutional(network)(variables, x)
        return output, moved["batch_stats"]

    def _logits(self, params: Params, name: str, x: Array) -> Logits:
        c, logits = self.config, self._parts.apply(params, name, x)
        return logits.reshape(*x.shape[:-1], c.variables, c.classes)

    def _observe(
        self, params: Params, frames: Frames, key: PRNGKeyArray
    ) -> tuple[Array, Array]:
        posterior = self.posterior(params, frames)
        return posterior, self.sample(posterior, self.noise(key, *frames.shape[:2]))

    def _check_fits(self, positions: int) -> None:
        if positions > self.config.positions:
            raise UserError(
                f"This STORM has {self.config.positions} positions, and {positions} are "
                "needed.\nUse fewer steps, or train with a larger --model.positions."
            )
