import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wmaudit.nets.recurrence import recur

STEPS, BATCH, WIDE, NARROW = 7, 2, 5, 3


def step(weights, state, x):
    h = jnp.where(x["first"], weights["initial"], state["h"])
    z = jnp.tanh(h @ weights["down"] + state["z"])
    return {"h": jnp.sin(z @ weights["up"]) * h + x["drive"], "z": z}


def scanned(weights, start, inputs):
    return jax.lax.scan(lambda s, x: (step(weights, s, x),) * 2, start, inputs)[1]


def arguments(*runs):
    rng = np.random.default_rng(0)

    def draw(*shape):
        return rng.standard_normal((*runs, *shape), np.float32) / 2

    weights = {
        "down": draw(WIDE, NARROW),
        "up": draw(NARROW, WIDE),
        "initial": draw(WIDE),
    }
    start = {"h": draw(BATCH, WIDE), "z": draw(BATCH, NARROW)}
    return weights, start, draw(STEPS, BATCH, WIDE), draw(STEPS, BATCH, 1) > 0.4


def with_gradients(scan):
    def loss(weights, start, drive, first):
        states = scan(weights, start, {"drive": drive, "first": first})
        return jnp.sin(states["h"]).sum() + jnp.square(states["z"]).sum(), states

    return jax.grad(loss, (0, 1, 2), has_aux=True)


@pytest.mark.parametrize(("unroll", "runs"), [(1, ()), (3, ()), (1, (4,))])
def test_states_and_gradients_are_those_of_a_scan(unroll, runs):
    over_runs = jax.vmap if runs else lambda function: function

    found, expected = (
        jax.jit(over_runs(with_gradients(scan)))(*arguments(*runs))
        for scan in (functools.partial(recur, step, unroll), scanned)
    )

    chex.assert_trees_all_close(found, expected, rtol=1e-4, atol=1e-5)


def shapes_in(jaxpr):
    for equation in jaxpr.eqns:
        yield from (variable.aval.shape for variable in equation.outvars)
        for value in equation.params.values():
            if hasattr(value, "eqns"):
                yield from shapes_in(value)


@pytest.mark.parametrize("runs", [(), (4,)])
def test_the_backward_pass_does_not_copy_weights_for_each_step(runs):
    function = with_gradients(functools.partial(recur, step, 1))
    jaxpr = jax.make_jaxpr(jax.vmap(function) if runs else function)(*arguments(*runs))

    axes = [set(shape) for shape in shapes_in(jaxpr)]

    assert any(each >= {STEPS, BATCH, NARROW} for each in axes)
    assert not any(each >= {STEPS, WIDE, NARROW} for each in axes)
