"""Keeps a network out of the `vmap` over runs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def run_by_run(network: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`network(params, x)` and its gradient, as one call for each run under `vmap`.

    A convolution whose kernel has a batch axis becomes a grouped one, which is slow.
    """
    forward = _looped(lambda params, x: jax.vjp(network, params, x))
    backward = _looped(lambda pull_back, gradient: pull_back(gradient))
    wrapped = jax.custom_vjp(_looped(network))
    wrapped.defvjp(forward, backward)
    return wrapped


def _looped(function: Callable[..., Any]) -> Callable[..., Any]:
    traced_once = jax.jit(function)  # So that all the results have one tree structure.
    looped = jax.custom_batching.custom_vmap(traced_once)

    @looped.def_vmap
    def _(runs: int, batched: Any, *arguments: Any) -> tuple[Any, Any]:
        def part(run: int) -> Any:
            return jax.tree.map(
                lambda x, b: x[run] if b else x, list(arguments), batched
            )

        results = [traced_once(*part(run)) for run in range(runs)]
        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *results)
        return stacked, jax.tree.map(lambda _: True, stacked)

    return looped
