"""IRIS's `Dynamics`: frames become tokens, and the transformer draws the next ones."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.agents.iris.settings import IrisConfig
from wmaudit.agents.iris.tokenizer import TOKENS, Tokenizer
from wmaudit.agents.iris.tokens import BLOCK, TokenModel
from wmaudit.core.specs import Specs
from wmaudit.core.world_model import Ability
from wmaudit.nets import categorical
from wmaudit.nets.actions import pad_time
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.transformer import Cache
from wmaudit.training.dynamics import Actions, Frames, Prediction

# A frame is sampled with the cache cut to the next step of this size.
_STAGE_SLOTS = 100


class Latent(NamedTuple):
    """A frame, and what was drawn with it. Zeros where it is a real one."""

    tokens: Int[Array, "*N 16"]
    reward: Float[Array, "*N"]
    ended: Bool[Array, "*N"]
    entropy: Float[Array, "*N"]  # Summed over its tokens.


class Recent(NamedTuple):
    """The frames that a full cache starts again from."""

    tokens: Int[Array, "B K 16"]
    actions: Int[Array, "B K-1"]


class State(NamedTuple):
    latent: Latent
    cache: Cache  # Up to the frame's last token, which goes in with the action.
    recent: Recent | None  # None if the cache will not fill.


class Noise(NamedTuple):
    tokens: Float[Array, "H 16 B codes"]
    outcome: Float[Array, "H B 5"]  # Three rewards and two ends.


@dataclasses.dataclass(frozen=True)
class Iris:
    """Its weights are `tokenizer` and `transformer`, which share no gradient."""

    abilities: ClassVar[frozenset[Ability]] = frozenset(Ability)

    config: IrisConfig
    specs: Specs
    machine: Compute

    @property
    def compute(self) -> Compute:
        """A step is already a long loop, so unrolling it would only add compile time."""
        return dataclasses.replace(self.machine, imagination_unroll=1)

    @property
    def notes(self) -> tuple[str, ...]:
        c = self.config.transformer
        return (
            f"IRIS holds {c.context} steps. When they are used up it reads its latest "
            f"{c.kept_frames} frames again from position 0 and goes on; the longer "
            "horizons depend on that rule.",
            "IRIS's one-step loss is the cross-entropy per token. It needs no decoder, "
            "so it is also the latent loss.",
        )

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.config.tokenizer, self.specs.frame, self.compute)

    @functools.cached_property
    def transformer(self) -> TokenModel:
        return TokenModel(self.config, self.specs.action, self.compute)

    def init(self, key: PRNGKeyArray) -> Params:
        keys = jax.random.split(key)
        return {
            "tokenizer": self.tokenizer.init(keys[0]),
            "transformer": self.transformer.init(keys[1]),
        }

    def tokens(self, params: Params, frames: Array) -> Array:
        return self.tokenizer.tokens(params["tokenizer"], frames)

    def start(
        self, params: Params, tokens: Int[Array, "B T 16"], actions: Actions
    ) -> State:
        """`encode`, from tokens."""
        c, (batch, length) = self.config.transformer, tokens.shape[:2]
        missing = max(0, c.kept_frames - length)  # Gone by the time the cache is full.
        padded = Recent(
            jnp.pad(tokens, ((0, 0), (missing, 0), (0, 0))),
            pad_time(actions, missing, 0),
        )
        context = _last(Recent(tokens, actions), min(length, c.context))
        zeros = jnp.zeros(batch)
        return State(
            Latent(tokens[:, -1], zeros, zeros.astype(bool), zeros),
            self._fill(params["transformer"], context),
            _last(padded, c.kept_frames),
        )

    def encode(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> State:
        return self.start(params, self.tokens(params, frames), actions)

    def with_room(self, state: State, horizon: int) -> State:
        needed = state.cache.slots + BLOCK * horizon
        most = BLOCK * self.config.transformer.context - 2
        cache = Cache.full(state.cache.layers).resized(min(needed, most))
        return State(state.latent, cache, state.recent if needed > most else None)

    def noise(self, key: PRNGKeyArray, horizon: int, batch: int) -> Noise:
        codes, keys = self.config.tokenizer.codes, jax.random.split(key)
        return Noise(
            jax.random.gumbel(keys[0], (horizon, TOKENS, batch, codes)),
            jax.random.gumbel(keys[1], (horizon, batch, 5)),
        )

    def step(self, params: Params, state: State, action: Array, noise: Noise) -> State:
        """16 passes: the frame's last token with the action, then 15 single tokens."""
        weights, (latent, cache, recent) = params["transformer"], state
        apply = functools.partial(self.transformer.apply, weights)
        if recent is not None:
            kept = recent
            cache = jax.lax.cond(
                cache.filled + BLOCK > cache.slots,
                lambda: self._fill(weights, kept).resized(state.cache.slots),
                lambda: state.cache,
            )
        inputs = self.transformer.embed(
            weights, latent.tokens[:, None, -1:], action[:, None]
        )
        outputs, cache = apply("body", inputs, cache)
        output = outputs[:, -1]
        reward = jnp.argmax(apply("reward", output) + noise.outcome[:, :3], -1) - 1
        ended = jnp.argmax(apply("end", output) + noise.outcome[:, 3:], -1) == 1
        tokens, entropy, cache = self._draw_frame(weights, output, cache, noise.tokens)
        if recent is not None:
            longer = Recent(
                jnp.concatenate([recent.tokens, tokens[:, None]], 1),
                jnp.concatenate([recent.actions, action[:, None]], 1),
            )
            recent = _last(longer, self.config.transformer.kept_frames)
        latent = Latent(tokens, reward.astype(jnp.float32), ended, entropy)
        return State(latent, cache, recent)

    def latent(self, state: State) -> Latent:
        return state.latent

    def decode(self, params: Params, latent: Latent) -> Array:
        return self._frames(params, latent.tokens)

    def predict(self, params: Params, latent: Latent) -> Prediction:
        return Prediction(latent.reward, latent.ended)

    def prior_entropy(self, params: Params, latent: Latent) -> Array:
        return latent.entropy

    def nll(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        """Per token."""
        return self._per_token(
            params, frames, actions, lambda log_p, drawn: -(drawn * log_p).sum(-1)
        )

    latent_loss = nll

    def surprise(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        return self._per_token(params, frames, actions, categorical.surprise)

    def reconstruct(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Array:
        return self._frames(params, self.tokens(params, frames))

    def _per_token(
        self,
        params: Params,
        frames: Frames,
        actions: Actions,
        score: Callable[[Array, Array], Array],
    ) -> Array:
        """Each frame's mean `score`, of log-probabilities and the one-hot true tokens.

        Past the context it starts again as a rollout does.
        """
        c, (batch, length) = self.config.transformer, frames.shape[:2]
        size = min(length, c.context)
        stride = c.context - c.kept_frames
        starts = jnp.arange(1 + math.ceil((length - size) / stride)) * stride
        # Past the end a piece repeats the last step, which nothing before it sees.
        steps = jnp.minimum(starts[:, None] + jnp.arange(size), length - 1)
        tokens = self.tokens(params, frames)[:, steps].reshape(-1, size, TOKENS)
        taken = jax.lax.collapse(pad_time(actions, 0, 1)[:, steps], 0, 2)
        outputs = self.transformer.read(params["transformer"], tokens, taken)
        logits = self.transformer.token_logits(params["transformer"], outputs)
        drawn = jax.nn.one_hot(tokens, logits.shape[-1])
        losses = score(jax.nn.log_softmax(logits), drawn)
        losses = losses.mean(-1).reshape(batch, -1, size)
        later = jax.lax.collapse(losses[:, 1:, c.kept_frames :], 1)
        return jnp.concatenate([losses[:, 0], later], 1)[:, 1:length]

    def _frames(self, params: Params, tokens: Array) -> Array:
        images = self.tokenizer.images(params["tokenizer"], tokens)
        return (images.astype(jnp.float32) + 1) / 2

    def _fill(self, weights: Params, context: Recent) -> Cache:
        actions = pad_time(context.actions, 0, 1)
        inputs = self.transformer.embed(weights, context.tokens, actions)[:, :-2]
        return self.transformer.apply(weights, "body", inputs)[1]

    def _draw_frame(
        self, weights: Params, output: Array, cache: Cache, noise: Array
    ) -> tuple[Array, Array, Cache]:
        """The tokens that follow an action's output, their entropy, and the cache.

        Reading the cache is much of a pass, and shapes are fixed. So there is a loop
        for each of a few lengths, and the shortest that has room runs.
        """

        def draw(output: Array, noise: Array) -> tuple[Array, Array]:
            logits = self.transformer.apply(weights, "token", output)
            entropy = categorical.entropy(jax.nn.log_softmax(logits))
            return jnp.argmax(logits + noise, -1), entropy

        def one_token(carry: tuple[Array, Cache], noise: Array) -> tuple[Any, Any]:
            inputs = self.transformer.embed_tokens(weights, carry[0][:, None])
            outputs, cache = self.transformer.apply(weights, "body", inputs, carry[1])
            token, entropy = draw(outputs[:, 0], noise)
            return (token, cache), (token, entropy)

        def the_rest(slots: int) -> tuple[Any, Cache]:
            start = (first, cache.resized(slots))
            (_, longer), drawn = jax.lax.scan(one_token, start, noise[1:])
            return drawn, longer.latest(TOKENS - 1)

        first, first_entropy = draw(output, noise[0])
        count = math.ceil(cache.slots / _STAGE_SLOTS)
        sizes = [math.ceil(cache.slots * (n + 1) / count) for n in range(count)]
        stage = (cache.filled + TOKENS - 1 > jnp.array(sizes)).sum()
        (tokens, entropies), added = jax.lax.switch(
            stage, [functools.partial(the_rest, slots) for slots in sizes]
        )
        tokens = jnp.concatenate([first[None], tokens]).T
        return tokens, first_entropy + entropies.sum(0), cache.extended(added)


def _last(steps: Recent, frames: int) -> Recent:
    start = steps.tokens.shape[1] - frames
    return Recent(steps.tokens[:, start:], steps.actions[:, start:])
