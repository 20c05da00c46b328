"""A scan whose backward pass keeps only what has to be sequential in its loop."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

Step = Callable[[Any, Any, Any], Any]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def recur(step: Step, unroll: int, weights: Any, start: Any, inputs: Any) -> Any:
    """The states `step(weights, state, inputs[t])` for every t, stacked.

    Differentiating `lax.scan` stores every intermediate and adds to every weight's
    gradient at each step, which on a GPU is mostly launches. Here the forward loop
    stores the states alone. From those, the intermediates and then the gradients of
    weights and inputs are formed for all steps at once. So a DreamerV3 update on an
    H100 is 3,130 kernels, where with a plain scan it is 4,157.
    """

    def body(state: Any, x: Any) -> tuple[Any, Any]:
        state = step(weights, state, x)
        return state, state

    return jax.lax.scan(body, start, inputs, unroll=unroll)[1]


def _forward(
    step: Step, unroll: int, weights: Any, start: Any, inputs: Any
) -> tuple[Any, Any]:
    states = recur(step, unroll, weights, start, inputs)
    before = jax.tree.map(
        lambda first, rest: jnp.concatenate([first[None], rest[:-1]]), start, states
    )
    return states, (weights, before, inputs)


def _backward(step: Step, unroll: int, saved: Any, direct: Any) -> tuple[Any, Any, Any]:
    weights, before, inputs = saved
    residuals, pull_back = _linearise(step, weights, before, inputs)

    def body(later: Any, x: Any) -> tuple[Any, Any]:
        total = jax.tree.map(jnp.add, later, x[0])
        return pull_back(x[1], total), total

    nothing = jax.tree.map(lambda x: jnp.zeros_like(x[0]), direct)
    to_start, totals = jax.lax.scan(
        body, nothing, (direct, residuals), reverse=True, unroll=unroll
    )
    every_step = jax.vmap(step, (None, 0, 0))
    _, to_rest = jax.vjp(lambda w, x: every_step(w, before, x), weights, inputs)
    to_weights, to_inputs = to_rest(totals)
    return to_weights, to_start, to_inputs


def _linearise(
    step: Step, weights: Any, before: Any, inputs: Any
) -> tuple[Any, Callable[[Any, Any], Any]]:
    """Every step's residuals, and the map from one step's to its state's gradient."""
    shared = {id(leaf) for leaf in jax.tree.leaves(weights)}
    found: dict[str, Any] = {}

    def residuals_of(state: Any, x: Any) -> list[Any]:
        _, vjp = jax.vjp(lambda state: step(weights, state, x), state)
        leaves, found["structure"] = jax.tree.flatten(vjp)
        # Weights are residuals too. Returning them would copy them for every step.
        found["weights"] = [leaf if id(leaf) in shared else None for leaf in leaves]
        return [None if id(leaf) in shared else leaf for leaf in leaves]

    def pull_back(residuals: list[Any], gradient: Any) -> Any:
        pairs = zip(residuals, found["weights"], strict=True)
        leaves = [weight if own is None else own for own, weight in pairs]
        return jax.tree.unflatten(found["structure"], leaves)(gradient)[0]

    return jax.vmap(residuals_of)(before, inputs), pull_back


recur.defvjp(_forward, _backward)
