"""IRIS's tokenizer: a VQ-VAE between a frame and 4 × 4 tokens. Images are on [-1, 1]."""

import dataclasses
import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from wmaudit.agents.iris.settings import TokenizerConfig
from wmaudit.core.specs import Image
from wmaudit.nets import lpips
from wmaudit.nets.attention import attend
from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.dropout import dropout
from wmaudit.nets.layers import TORCH_STYLE
from wmaudit.nets.parts import Parts
from wmaudit.nets.spatial import Conv, GroupNorm

_GRID = 4
TOKENS = _GRID**2  # To a frame, row by row.


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    config: TokenizerConfig
    image: Image
    compute: Compute

    def init(self, key: PRNGKeyArray) -> Params:
        c, keys = self.config, jax.random.split(key)
        # Flat, so that `Compute.cast` leaves the codes in float32.
        codes = jax.random.uniform(keys[0], (c.codes * c.code_size,), minval=-1)
        return self._parts.init(keys[1]) | {"codes": codes / c.codes}

    def tokens(
        self, params: Params, frames: UInt8[Array, "*N H W 3"]
    ) -> Int[Array, "*N 16"]:
        images = _to_images(frames.reshape(-1, *frames.shape[-3:]))
        tokens = self._nearest(params, self._parts.convolve(params, "encoder", images))
        return tokens.reshape(*frames.shape[:-3], TOKENS)

    def images(self, params: Params, tokens: Int[Array, "*N 16"]) -> Array:
        """Unclipped."""
        codes = self._codes(params, tokens.reshape(-1, TOKENS))
        images = self._parts.convolve(params, "decoder", codes)
        return images.reshape(*tokens.shape[:-1], *images.shape[1:])

    def loss(
        self,
        params: Params,
        frames: UInt8[Array, "N H W 3"],
        vgg16: Params | None,
        key: PRNGKeyArray,
    ) -> tuple[Array, dict[str, Array]]:
        """Of each frame. `vgg16` is LPIPS's weights, or None for no perceptual term."""
        c, stop, images = self.config, jax.lax.stop_gradient, _to_images(frames)
        encoded = self._parts.convolve(params, "encoder", images)
        codes = self._codes(params, self._nearest(params, encoded))
        through = encoded + stop(codes - encoded)
        decoded = self._parts.convolve(params, "decoder", through).astype(jnp.float32)
        image = jnp.abs(decoded - images)
        to_encoder = jnp.square(stop(encoded) - codes)
        to_codes = jnp.square(encoded - stop(codes))
        metrics = {
            "loss/image": image.mean(),
            "loss/commitment": to_encoder.mean() + c.commitment * to_codes.mean(),
        }
        commitment = to_encoder + c.commitment * to_codes
        each = image.mean((1, 2, 3)) + commitment.mean((1, 2))
        if vgg16 is not None:
            perceptual = self._perceptual(vgg16, images, decoded, key)
            metrics["loss/perceptual"] = perceptual.mean()
            each += c.perceptual_weight * perceptual
        return each, metrics

    @functools.cached_property
    def _parts(self) -> Parts:
        c, side = self.config, self.image.height
        sides = tuple(side >> n for n in range((side // _GRID).bit_length()))
        parts = {
            "encoder": (_Encoder(c, sides), (1, *self.image.shape)),
            "decoder": (_Decoder(c, sides[::-1]), (1, TOKENS, c.code_size)),
        }
        return Parts(parts, self.compute)

    def _nearest(self, params: Params, encoded: Float[Array, "N 16 D"]) -> Array:
        book = params["codes"].reshape(self.config.codes, -1)
        products = jnp.matmul(encoded, book.T, precision="highest")
        return jnp.argmin(jnp.square(book).sum(-1) - 2 * products, -1)

    def _codes(self, params: Params, tokens: Array) -> Array:
        """As a product, whose gradient is summed in a fixed order, unlike a gather's."""
        book = params["codes"].reshape(self.config.codes, -1)
        return jnp.matmul(jax.nn.one_hot(tokens, len(book)), book, precision="highest")

    def _perceptual(
        self, vgg16: Params, images: Array, decoded: Array, key: PRNGKeyArray
    ) -> Array:
        real = lpips.vgg16_layers(vgg16, images, self.compute.dtype)
        found = lpips.vgg16_layers(vgg16, decoded, self.compute.dtype)
        rate, keys = self.config.perceptual_dropout, jax.random.split(key, len(real))
        distances = [
            dropout(jnp.square(a - b), rate, key).sum((1, 2))
            for a, b, key in zip(real, found, keys, strict=True)
        ]
        return jnp.stack(distances).sum(0)


def _to_images(frames: Array) -> Array:
    return frames / 127.5 - 1


class _Residual(nn.Module):
    config: TokenizerConfig

    @nn.compact
    def __call__(self, x: Array) -> Array:
        change = x
        for index in range(2):
            change = GroupNorm(self.config.groups, name=f"norm{index}")(change)
            change = Conv(self.config.channels, name=f"conv{index}")(change)
        return x + change


class _Attention(nn.Module):
    config: TokenizerConfig

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        linear = functools.partial(TORCH_STYLE.output_layer, width, wide=False)
        y = GroupNorm(self.config.groups, activate=False, name="norm")(x)
        y = linear(3 * width, name="query_key_value")(y.reshape(len(x), -1, width))
        query, keys, values = jnp.split(y.astype(x.dtype), 3, -1)
        change = linear(width, name="out")(attend(query, keys, values))
        return x + change.reshape(x.shape).astype(x.dtype)


def _level(config: TokenizerConfig, x: Array, units: int) -> Array:
    side = x.shape[1]
    for index in range(units):
        x = _Residual(config, name=f"residual{side}_{index}")(x)
        if _GRID < side <= config.attention_side:
            x = _Attention(config, name=f"attention{side}_{index}")(x)
    return x


def _middle(config: TokenizerConfig, x: Array) -> Array:
    x = _Residual(config, name="middle0")(x)
    x = _Attention(config, name="middle_attention")(x)
    return _Residual(config, name="middle1")(x)


class _Encoder(nn.Module):
    config: TokenizerConfig
    sides: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Float[Array, "N H W 3"]) -> Float[Array, "N 16 D"]:
        c = self.config
        for index, side in enumerate(self.sides):
            x = Conv(c.channels, 0.5 if index else 1, name=f"to{side}")(x)
            x = _level(c, x, c.units)
        x = GroupNorm(c.groups, name="norm")(_middle(c, x))
        x = Conv(c.code_size, name="out")(x).reshape(len(x), TOKENS, -1)
        return TORCH_STYLE.output_layer(c.code_size, c.code_size, name="to_code")(x)


class _Decoder(nn.Module):
    config: TokenizerConfig
    sides: tuple[int, ...]

    @nn.compact
    def __call__(self, codes: Float[Array, "N 16 D"]) -> Float[Array, "N H W 3"]:
        c = self.config
        x = TORCH_STYLE.output_layer(c.code_size, c.code_size, name="from_code")(codes)
        x = x.reshape(len(x), _GRID, _GRID, -1)
        for index, side in enumerate(self.sides):
            x = Conv(c.channels, 2 if index else 1, name=f"to{side}")(x)
            x = _level(c, x if index else _middle(c, x), c.units + 1)
        return Conv(3, name="out")(GroupNorm(c.groups, name="norm")(x))
