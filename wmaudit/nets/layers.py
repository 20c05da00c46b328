"""Dense layers. Each computes in its kernel's type; see `Compute.cast`."""

import dataclasses
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer
from jaxtyping import Array

from wmaudit.nets.compute import wide_matmul


@dataclasses.dataclass(frozen=True, kw_only=True)
class Style:
    """What a model's layers have in common."""

    activation: Callable[[Array], Array]
    norm_epsilon: float
    hidden_init: Initializer  # Of maps that a norm follows.
    output_init: Initializer
    bias_init: Callable[[int], Initializer]  # Given the fan-in.


class Linear(nn.Module):
    """With a bias it is an output layer, and gives float32."""

    width: int
    kernel_init: Initializer
    bias_init: Initializer | None = None

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.width))
        x = x.astype(kernel.dtype)
        if self.bias_init is None:
            return x @ kernel
        return wide_matmul(x, kernel) + self.param(
            "bias", self.bias_init, (self.width,)
        )


class Norm(nn.Module):
    """LayerNorm over the last axis, in float32."""

    epsilon: float

    @nn.compact
    def __call__(self, x: Array) -> Array:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        x = x.astype(jnp.float32)
        x -= x.mean(-1, keepdims=True)
        variance = jnp.square(x).mean(-1, keepdims=True)
        return x * jax.lax.rsqrt(variance + self.epsilon) * scale + bias


class Layer(nn.Module):
    """A linear map without bias, a norm and an activation."""

    width: int
    style: Style

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = Linear(self.width, self.style.hidden_init, name="linear")(x)
        return self.style.activation(Norm(self.style.norm_epsilon, name="norm")(x))


class Head(nn.Module):
    """Hidden layers, then float32 logits."""

    outputs: int
    width: int
    layers: int
    style: Style
    starts_at_zero: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for index in range(self.layers):
            x = Layer(self.width, self.style, name=f"layer{index}")(x)
        init = nn.initializers.zeros if self.starts_at_zero else self.style.output_init
        return Linear(self.outputs, init, self.style.bias_init(self.width), name="out")(
            x
        )
