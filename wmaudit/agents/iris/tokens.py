"""IRIS's transformer over tokens, and its loss.

A step is a block of a frame's 16 tokens and its action. Each token predicts the next;
the action predicts its reward's sign, its end, and the first token of the next frame.
"""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from wmaudit.agents.iris.settings import IrisConfig
from wmaudit.agents.iris.tokenizer import TOKENS
from wmaudit.core.specs import ActionSpec
from wmaudit.data.replay import Segments
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.layers import Linear, Style
from wmaudit.nets.parts import Parts
from wmaudit.nets.transformer import Transformer

BLOCK = TOKENS + 1
EMBEDDINGS = ("token_table", "action_table")
_INIT = nn.initializers.normal(0.02)
_STYLE = Style(
    activation=functools.partial(jax.nn.gelu, approximate=False),
    norm_epsilon=1e-5,
    hidden_init=_INIT,
    output_init=_INIT,
    bias_init=lambda fan_in: nn.initializers.zeros,
)


@dataclasses.dataclass(frozen=True)
class TokenModel:
    config: IrisConfig
    action: ActionSpec
    compute: Compute

    def init(self, key: PRNGKeyArray) -> Params:
        return self._parts.init(key)

    def apply(self, params: Params, name: str, *inputs: Any) -> Any:
        """The `body`, or the `token`, `reward` or `end` head on its outputs."""
        return self._parts.apply(params, name, *inputs)

    def embed_tokens(self, params: Params, tokens: Array) -> Array:
        one_hot = jax.nn.one_hot(tokens, self.config.tokenizer.codes)
        return self.apply(params, "token_table", one_hot)

    def embed(
        self, params: Params, tokens: Int[Array, "B T K"], actions: Int[Array, "B T"]
    ) -> Float[Array, "B T*(K+1) D"]:
        action = self.action.vectors(actions[:, :, None])
        action = self.apply(params, "action_table", action)
        blocks = jnp.concatenate([self.embed_tokens(params, tokens), action], 2)
        return jax.lax.collapse(blocks, 1, 3)

    def read(
        self,
        params: Params,
        tokens: Int[Array, "B T 16"],
        actions: Int[Array, "B T"],
        dropout_key: PRNGKeyArray | None = None,
    ) -> Float[Array, "B T 17 D"]:
        inputs = self.embed(params, tokens, actions)
        outputs, _ = self._parts.apply(params, "body", inputs, key=dropout_key)
        return outputs.reshape(*tokens.shape[:2], BLOCK, -1)

    def token_logits(
        self, params: Params, outputs: Float[Array, "B T 17 D"]
    ) -> Float[Array, "B T 16 codes"]:
        """Nothing predicts a window's very first token, so its entry means nothing."""
        after_action = jnp.pad(outputs[:, :-1, -1:], ((0, 0), (1, 0), (0, 0), (0, 0)))
        before = jnp.concatenate([after_action, outputs[:, :, :-2]], 2)
        return self.apply(params, "token", before)

    def token_losses(
        self, params: Params, outputs: Float[Array, "B T 17 D"], tokens: Array
    ) -> Float[Array, "B T 16"]:
        return _cross_entropy(self.token_logits(params, outputs), tokens)

    def loss(
        self, params: Params, batch: Segments, key: PRNGKeyArray
    ) -> tuple[Array, dict[str, Array]]:
        """Of each segment, with tokens for frames. Every valid step weighs the same."""
        rows, valid = batch
        outputs = self.read(params, rows.frame, rows.action, key)
        reward, end = (
            _cross_entropy(
                self.apply(params, name, outputs[:, :, -1]), labels.astype(int)
            )
            for name, labels in (
                ("reward", jnp.sign(rows.reward) + 1),
                ("end", rows.terminal),
            )
        )
        tokens = self.token_losses(params, outputs, rows.frame)
        predicted = valid[..., None].repeat(TOKENS, 2).at[:, 0, 0].set(False)
        terms = {
            "loss/tokens": (tokens, predicted),
            "loss/reward": (reward, valid),
            "loss/end": (end, valid),
        }
        each, metrics = jnp.zeros(len(valid)), {}
        for name, (x, counts) in terms.items():
            kept, count = jnp.where(counts, x, 0), counts.sum(dtype=jnp.float32)
            each += jax.lax.collapse(kept, 1).sum(1) * len(x) / count
            metrics[name] = kept.sum() / count
        return each, metrics

    @functools.cached_property
    def _parts(self) -> Parts:
        c, codes = self.config.transformer, self.config.tokenizer.codes
        body = Transformer(
            layers=c.layers,
            heads=c.heads,
            hidden=4 * c.width,
            positions=BLOCK * c.context,
            dropout=c.dropout,
            pre_norm=True,
            style=_STYLE,
            position_init=_INIT,
        )
        parts = {
            "token_table": (Linear(c.width, _INIT), codes),
            "action_table": (Linear(c.width, _INIT), self.action.width),
            "body": (body, (1, 1, c.width)),
            "token": (_Head(codes), c.width),
            "reward": (_Head(3), c.width),
            "end": (_Head(2), c.width),
        }
        return Parts(parts, self.compute)


class _Head(nn.Module):
    outputs: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        x = _STYLE.output_layer(width, width, wide=False, name="hidden")(x)
        return _STYLE.output_layer(width, self.outputs, name="out")(jax.nn.relu(x))


def _cross_entropy(logits: Array, labels: Array) -> Array:
    chosen = jax.nn.one_hot(labels, logits.shape[-1])
    return jax.nn.logsumexp(logits, -1) - (chosen * logits).sum(-1)
