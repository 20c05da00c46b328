"""Seeded weights, batches and noise, and what two updates of STORM or IRIS make of them.

NumPy's legacy generator is used because its streams never change.
"""

import zlib
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tests.frames import agent_for, steps_of
from wmaudit.data.replay import Replay, Segments
from wmaudit.data.steps import Steps
from wmaudit.runs.presets import make_config

UPDATES = 2
_STORM = {
    "agent": "storm",
    "lp": False,
    "model.dropout": 0.0,
    "model.batch_size": 2,
    "model.rollouts": 5,
}
_IRIS = {
    "agent": "iris",
    "steps": 1000,  # So few that the replay is coded whole, as with the defaults.
    "model.tokenizer.perceptual_dropout": 0.0,
    "model.tokenizer.batch_size": 2,
    "model.transformer.dropout": 0.0,
    "model.transformer.batch_size": 2,
    "actor_critic.batch_size": 2,
}
# The number of actions, and the settings. Small sizes differ, to catch swapped axes.
CASES = {
    "storm_full": (18, _STORM),
    "iris_full": (18, _IRIS),
    "storm_small": (
        5,
        _STORM
        | {
            "model.state_size": 24,
            "model.width": 24,
            "model.variables": 6,
            "model.classes": 6,
            "model.channels": 2,
            "model.heads": 3,
            "model.batch_length": 10,
            "model.rollout_context": 4,
            "model.free_nats": 2.0,
            "model.learning_rate": 1e-3,
            "actor_critic.horizon": 7,
            "actor_critic.learning_rate": 1e-3,
            "actor_critic.clip_norm": 1.0,
            "actor_critic.scale_momentum": 0.5,
        },
    ),
    "iris_small": (
        5,
        _IRIS
        | {
            "model.tokenizer.codes": 40,
            "model.tokenizer.code_size": 12,
            "model.tokenizer.units": 0,
            "model.tokenizer.attention_side": 8,
            "model.transformer.width": 24,
            "model.transformer.layers": 2,
            "model.transformer.heads": 3,
            "model.transformer.context": 4,
            "model.transformer.kept_frames": 1,
            "model.transformer.learning_rate": 1e-3,
            "model.transformer.weight_decay": 10.0,
            "actor_critic.horizon": 5,  # Past the context.
            "actor_critic.burn_in": 3,
        },
    ),
}


def generator(*name):
    return np.random.RandomState(zlib.crc32(repr(name).encode()))


def name_of(path):
    return jax.tree_util.keystr(path, simple=True, separator="/")


def make_agent(case):
    actions, settings = CASES[case]
    config = make_config({"game": "krull", "precision": "float32"} | settings)
    return agent_for(config, actions)


def weight(path, leaf):
    """Zero nowhere, and large enough for every term of every loss to matter."""
    name = name_of(path)
    draw = generator(name).standard_normal(leaf.shape)
    if name.endswith("table/kernel"):
        value = draw
    elif name.endswith("kernel"):
        value = draw / np.sqrt(np.prod(leaf.shape[:-1]))
        if name.endswith("end/out/kernel"):  # So that some imagined steps end.
            value = 4 * (value - value.mean(0))
    else:
        value = 0.3 * draw + name.endswith("scale")
    return (np.exp(value) if name.endswith("var") else value).astype(np.float32)


def seeded_learner(agent):
    shapes = jax.eval_shape(agent.init, jax.random.PRNGKey(0))
    learner = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
    learner = learner._replace(params=jax.tree.map_with_path(weight, shapes.params))
    return learner._replace(
        statistics=jax.tree.map_with_path(
            lambda path, x: weight(path, x) if "slow" in name_of(path) else x,
            learner.statistics,
        )
    )


def gumbel(shape):
    return generator("gumbel", *shape).gumbel(size=shape).astype(np.float32)


def rows(name, count, length, actions):
    rng, shape = generator(name), (count, length)
    blocks = rng.randint(256, size=(*shape, 8, 8, 3)).repeat(8, 2).repeat(8, 3)
    frames = 0.8 * blocks + rng.randint(50, size=blocks.shape)
    return steps_of(
        frame=frames.astype(np.uint8),
        action=rng.randint(actions, size=shape).astype(np.int32),
        reward=rng.choice([-3, 0, 0, 0.5, 200], shape).astype(np.float32),
        terminal=np.arange(count * length).reshape(shape) == 1,
        first=np.arange(count * length).reshape(shape) == 2,
    )


def batch(agent, phase):
    """With frames, as the phase would draw it if it prepared nothing."""
    nothing = Replay(rows("none", 1, 1, 1).select(0), jnp.zeros(1, jnp.int32))
    drawn = jax.eval_shape(phase.sample, nothing, jax.random.PRNGKey(0))
    if isinstance(drawn, Steps):
        return rows(phase.name, *drawn.first.shape, agent.specs.action.size)
    valid = np.ones(drawn.valid.shape, bool)
    if phase.name == "transformer":
        valid[0, 2:] = False
    if phase.name == "actor_critic":
        valid[0, :2] = False
    return Segments(rows(phase.name, *valid.shape, agent.specs.action.size), valid)


def two_updates(agent, phase):
    """From the seeded weights: the learner after them, and the metrics of each."""
    learner, drawn = seeded_learner(agent), batch(agent, phase)
    if phase.prepare:
        shape = drawn.valid.shape
        flat = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), drawn.rows)
        replay = Replay(flat, drawn.valid.ravel())
        coded = jax.jit(phase.prepare)(learner.params, replay, drawn.valid.size).rows
        coded = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), coded)
        drawn = drawn._replace(rows=coded)
    update, metrics = jax.jit(phase.update), []
    with (
        mock.patch("jax.random.gumbel", lambda key, shape: gumbel(shape)),
        mock.patch("jax.random.bernoulli", lambda key, p, shape: np.zeros(shape, bool)),
    ):
        for _ in range(UPDATES):
            learner, found = update(learner, drawn, *phase.constants())
            metrics.append(found)
    return learner, metrics


def figures(agent, phase, learner, metrics):
    """Each update's losses; the norm of each network's move and Adam moment."""
    found = {
        f"update{index}/{name}": float(value)
        for index, each in enumerate(metrics)
        for name, value in each.items()
    }
    moved = jax.tree.map(np.subtract, learner.params, seeded_learner(agent).params)
    moved = (moved["world_model"] | moved).get(phase.name, moved)
    for name, moment in first_moments(learner, phase).items():
        found[f"moment/{name}"] = _norm(moment)
        found[f"move/{name}"] = _norm(moved[name])
    return found


def first_moments(learner, phase):
    moments = optax.tree.get(learner.optimisers[phase.name], "mu")
    return moments.get("world_model", moments)


def _norm(tree):
    squares = (np.square(np.float64(leaf)).sum() for leaf in jax.tree.leaves(tree))
    return float(np.sqrt(sum(squares)))
