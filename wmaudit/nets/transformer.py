"""A causal transformer with learned positions, and its cache of keys and values."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer
from jaxtyping import Array, Float, Int, PRNGKeyArray

from wmaudit.nets.attention import attend
from wmaudit.nets.dropout import dropout
from wmaudit.nets.layers import Linear, Norm, Style

_SLOTS = 3  # The axis of a cache's positions.


class Cache(NamedTuple):
    """Each layer's keys and values, in one array so that one write stores both."""

    layers: tuple[Float[Array, "B 2 heads slots D"], ...]
    filled: Int[Array, ""]

    @classmethod
    def full(cls, layers: tuple[Array, ...]) -> "Cache":
        return cls(layers, jnp.int32(layers[0].shape[_SLOTS]))

    @property
    def slots(self) -> int:
        return self.layers[0].shape[_SLOTS]

    def resized(self, slots: int) -> "Cache":
        """Cut, or padded with free slots."""
        edges = [(0, 0, 0)] * 5
        edges[_SLOTS] = (0, slots - self.slots, 0)
        layers = (jax.lax.pad(x, jnp.zeros((), x.dtype), edges) for x in self.layers)
        return Cache(tuple(layers), self.filled)

    def latest(self, count: int) -> "Cache":
        start = self.filled - count
        return Cache.full(
            tuple(
                jax.lax.dynamic_slice_in_dim(x, start, count, _SLOTS)
                for x in self.layers
            )
        )

    def extended(self, more: "Cache") -> "Cache":
        pairs = zip(self.layers, more.layers, strict=True)
        layers = tuple(_write(old, new, self.filled) for old, new in pairs)
        return Cache(layers, self.filled + more.slots)


class Transformer(nn.Module):
    """With `pre_norm` it is GPT-2's: biases throughout, dropout on the input and a
    norm on the output. Otherwise it is the original: no biases in the attention, norms
    after the residual sums, and one on the input.
    """

    layers: int
    heads: int
    hidden: int  # Width of the MLP.
    positions: int
    dropout: float
    pre_norm: bool
    style: Style
    position_init: Initializer

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "B T D"],
        cache: Cache | None = None,
        key: PRNGKeyArray | None = None,
        earliest: Int[Array, "B T"] | None = None,
    ) -> tuple[Float[Array, "B T D"], Cache]:
        """`x` follows what `cache` holds, which must have room for it.

        Dropout needs a `key`. A token sees no position before its `earliest`.
        """
        batch, length, width = x.shape
        table = self.param("positions", self.position_init, (self.positions, width))
        start = 0 if cache is None else cache.filled
        x = x.astype(jnp.float32) + jax.lax.dynamic_slice_in_dim(table, start, length)
        slots = jnp.arange(length if cache is None else cache.slots)
        visible = slots <= start + jnp.arange(length)[:, None]
        if earliest is not None:
            visible &= slots >= earliest[:, None, :, None]
        keys: Any = [[None] * 3] * (self.layers + 1)
        if key is not None:
            keys = jax.random.split(key, (self.layers + 1, 3))

        # A token to a row: given three axes, XLA transposes them around every product.
        x = x.reshape(-1, width)
        norm = Norm(self.style.norm_epsilon, name="norm")
        x = dropout(x, self.dropout, keys[-1][0]) if self.pre_norm else norm(x)
        stored = []
        for index in range(self.layers):
            block = _Block(
                self.heads,
                self.hidden,
                self.dropout,
                self.pre_norm,
                self.style,
                table.dtype,
                name=f"block{index}",
            )
            before = None if cache is None else cache.layers[index]
            x, after = block(x, before, start, visible, keys[index])
            stored.append(after)
        x = norm(x) if self.pre_norm else x
        cache = Cache(tuple(stored), jnp.int32(start + length))
        return x.reshape(batch, length, width), cache


class _Block(nn.Module):
    heads: int
    hidden: int
    dropout: float
    pre_norm: bool
    style: Style
    dtype: Any  # Of the weights, and so of the keys and values.

    @nn.compact
    def __call__(
        self, x: Array, stored: Array | None, start: Any, visible: Array, keys: Any
    ) -> tuple[Array, Array]:
        length, width = visible.shape[-2], x.shape[-1]
        pre, style = self.pre_norm, self.style

        def linear(x: Array, outputs: int, name: str, biased: bool = True) -> Array:
            bias = style.bias_init(x.shape[-1]) if biased else None
            return Linear(outputs, style.hidden_init, bias, wide=False, name=name)(x)

        def add(x: Array, change: Array, key: Any, norm: Norm) -> Array:
            x += dropout(change.astype(jnp.float32), self.dropout, key)
            return x if pre else norm(x)

        norm = Norm(style.norm_epsilon, name="attention_norm")
        parts = linear(norm(x) if pre else x, 3 * width, "query_key_value", pre)
        parts = parts.astype(self.dtype)
        parts = parts.reshape(-1, length, 3, self.heads, width // self.heads)
        parts = parts.transpose(0, 2, 3, 1, 4)
        stored = parts[:, 1:] if stored is None else _write(stored, parts[:, 1:], start)
        mixed = attend(
            parts[:, 0], stored[:, 0], stored[:, 1], visible, self.dropout, keys[0]
        )
        mixed = mixed.swapaxes(1, 2).reshape(x.shape)
        x = add(x, linear(mixed, width, "attention_out", pre), keys[1], norm)

        norm = Norm(style.norm_epsilon, name="mlp_norm")
        hidden = linear(norm(x) if pre else x, self.hidden, "mlp_in")
        hidden = style.activation(hidden.astype(jnp.float32))
        return add(x, linear(hidden, width, "mlp_out"), keys[2], norm), stored


def _write(stored: Array, new: Array, start: Any) -> Array:
    return jax.lax.dynamic_update_slice_in_dim(stored, new, start, _SLOTS)
