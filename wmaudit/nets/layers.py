"""Dense layers. Each computes in its kernel's type; see `Compute.cast`."""

import dataclasses
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.nn.initializers import Initializer
from jaxtyping import Array

from wmaudit.nets.compute import wide_matmul

_LARGE = 2**22


@dataclasses.dataclass(frozen=True, kw_only=True)
class Style:
    """What a model's layers have in common."""

    activation: Callable[[Array], Array]
    norm_epsilon: float
    hidden_init: Initializer  # Of maps that a norm follows.
    output_init: Initializer
    bias_init: Callable[[int], Initializer]  # Given the fan-in.

    def output_layer(self, inputs: int, outputs: int, **options: Any) -> "Linear":
        return Linear(outputs, self.output_init, self.bias_init(inputs), **options)


def fan_in_uniform(fan_in: int) -> Initializer:
    """Uniform on ±1/√fan_in."""

    def init(key: Any, shape: Any, dtype: Any = jnp.float32) -> Array:
        return jax.random.uniform(key, shape, dtype, -(fan_in**-0.5), fan_in**-0.5)

    return init  # type: ignore[return-value]


# PyTorch's defaults.
TORCH_STYLE = Style(
    activation=jax.nn.relu,
    norm_epsilon=1e-5,
    hidden_init=nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform"),
    output_init=nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform"),
    bias_init=fan_in_uniform,
)


class Linear(nn.Module):
    """With a bias it gives float32. A `wide` one never rounds on the way, for logits."""

    width: int
    kernel_init: Initializer
    bias_init: Initializer | None = None
    wide: bool = True

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.width))
        x = x.astype(kernel.dtype)
        if self.bias_init is None:
            return x @ kernel
        x = wide_matmul(x, kernel) if self.wide else x @ kernel
        return x + self.param("bias", self.bias_init, (self.width,))


class Norm(nn.Module):
    """LayerNorm over the last axis, in float32."""

    epsilon: float

    @nn.compact
    def __call__(self, x: Array) -> Array:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        x = x.astype(jnp.float32)
        # XLA fuses the centred form into the fewest kernels, but has its backward pass
        # store float32 copies. Launches limit small arrays, and memory traffic large ones.
        form = "fast" if x.size >= _LARGE else "stable"
        x = jax.nn.standardize(x, epsilon=self.epsilon, algorithm=form)  # type: ignore[call-arg]
        return x * scale + bias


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
        out = Linear(self.outputs, init, self.style.bias_init(self.width), name="out")
        return out(x)
