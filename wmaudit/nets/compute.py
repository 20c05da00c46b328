"""How the arithmetic is laid out for the machine. None of it changes a formula."""

import contextlib
import contextvars
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from wmaudit.nets.run_axis import run_by_run

Params = dict[str, Any]
Network = Callable[[Any, Any], Any]


_PRETENDING = contextvars.ContextVar("as_on_a_gpu", default=False)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu" and not _PRETENDING.get()


@contextlib.contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """What is traced within it takes a GPU's forms, to be compiled for one elsewhere."""
    token = _PRETENDING.set(True)
    try:
        yield
    finally:
        _PRETENDING.reset(token)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Compute:
    """The defaults suit a CPU."""

    # Of matrix products. Weights, norms and losses are float32.
    dtype: Any = jnp.float32
    replay_unroll: int = 1  # A GPU waits on launches, so it wants longer loop bodies.
    imagination_unroll: int = 1
    several_runs: bool = False  # Whether the weights will have a `vmap` axis.

    @classmethod
    def for_machine(cls, precision: str, runs: int = 1) -> "Compute":
        if precision == "auto":
            precision = "float32" if on_cpu() else "bfloat16"
        plain = cls(dtype=jnp.dtype(precision), several_runs=runs > 1)
        if on_cpu():
            return plain
        return dataclasses.replace(plain, replay_unroll=8, imagination_unroll=5)

    def convolutional(self, network: Network) -> Network:
        """Marks a `network(params, x)`, of floats, that is mostly convolutions."""
        return run_by_run(network) if self.several_runs else network

    def cast(self, params: Params) -> Params:
        """A layer computes in its kernel's type, so this sets a network's precision."""
        return jax.tree.map(lambda x: x.astype(self.dtype) if x.ndim > 1 else x, params)


@jax.custom_jvp
def wide_matmul(x: Array, kernel: Array) -> Array:
    """A product that keeps its float32 sums, for logits.

    JAX's own rule would take the backward products in float32 too, at half the speed.
    """
    return jnp.matmul(x, kernel, preferred_element_type=jnp.float32)


@wide_matmul.defjvp
def _narrow_change(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    # Under `vmap`, a custom VJP would form the kernel's gradient once for each row.
    (x, kernel), (x_change, kernel_change) = primals, tangents
    change = x_change @ kernel + x @ kernel_change
    return wide_matmul(x, kernel), change.astype(jnp.float32)


@jax.custom_vjp
def stored_gradient(x: Array) -> Array:
    """The identity. Its gradient is computed once, not in each kernel that reads it."""
    return x


stored_gradient.defvjp(
    lambda x: (x, None), lambda _, gradient: (jax.lax.optimization_barrier(gradient),)
)
