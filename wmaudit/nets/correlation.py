"""The one square convolution that every network calls, and the choice of its form."""

import functools
import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wmaudit.nets import cpu_gradients, winograd
from wmaudit.nets.compute import on_cpu

# Below these, a CPU's own forms cost more in borders and copies than they save.
_LEAST_ROWS, _LEAST_CHANNELS = 8, 64


def correlate(
    x: Float[Array, "N H W C"],
    kernel: Float[Array, "K K C D"],
    stride: int,
    padding: tuple[int, int],
    precision: str | None = None,
) -> Array:
    """`padding` is before and after, on both axes."""
    count, height, width, _ = x.shape
    reach = len(kernel) // 2
    if (stride, padding) != (1, (reach, reach)) or height * width >= len(kernel) ** 2:
        return _correlate(x, kernel, stride, padding, precision)
    # On a CPU, XLA is up to a hundred times slower where a kernel outsizes its input.
    # So: one product for each position, over the taps that do not fall on padding.
    outputs = []
    for row, column in itertools.product(range(height), range(width)):
        top, left = max(row - reach, 0), max(column - reach, 0)
        patch = x[:, top : row + reach + 1, left : column + reach + 1]
        taps = kernel[top - row + reach :, left - column + reach :]
        taps = taps[: patch.shape[1], : patch.shape[2]]
        outputs.append(jnp.tensordot(patch, taps, 3, precision=precision))
    return jnp.stack(outputs, axis=1).reshape(count, height, width, -1)


def _plain(
    x: Array,
    kernel: Array,
    stride: int,
    padding: tuple[int, int],
    precision: str | None,
) -> Array:
    return jax.lax.conv_general_dilated(
        x,
        kernel,
        (stride, stride),
        [padding] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        precision=precision,
    )


def _forward(
    x: Array,
    kernel: Array,
    stride: int,
    padding: tuple[int, int],
    precision: str | None,
) -> Array:
    if _suits_winograd(x, kernel, stride, padding):
        return winograd.correlate(x, kernel)
    return _plain(x, kernel, stride, padding, precision)


def _backward(
    stride: int,
    padding: tuple[int, int],
    precision: str | None,
    saved: tuple[Array, Array],
    gradient: Array,
) -> tuple[Array, Array]:
    x, kernel = saved
    plain = functools.partial(
        _plain, stride=stride, padding=padding, precision=precision
    )
    to_x, to_kernel = jax.vjp(plain, x, kernel)[1](gradient)
    if on_cpu():
        to_kernel = cpu_gradients.of_kernel(x, gradient, len(kernel), stride, padding)
        if stride > 1 and gradient.shape[1] >= _LEAST_ROWS:
            to_x = cpu_gradients.of_input(kernel, gradient, x.shape, stride, padding)
        elif _suits_winograd(x, kernel, stride, padding):
            to_x = winograd.correlate(gradient, kernel[::-1, ::-1].swapaxes(2, 3))
    return to_x, to_kernel


def _suits_winograd(
    x: Array, kernel: Array, stride: int, padding: tuple[int, int]
) -> bool:
    """Not in 16 bits, whose rounding it would magnify."""
    return (
        on_cpu()
        and (len(kernel), stride, padding, x.dtype) == (3, 1, (1, 1), jnp.float32)
        and x.shape[1] >= _LEAST_ROWS
        and x.shape[1] % winograd.ROWS == 0
        and min(kernel.shape[2:]) >= _LEAST_CHANNELS
    )


_correlate = jax.custom_vjp(_forward, nondiff_argnums=(2, 3, 4))
_correlate.defvjp(
    lambda x, kernel, *rest: (_forward(x, kernel, *rest), (x, kernel)), _backward
)
