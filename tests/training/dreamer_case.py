"""Seeded weights and batches, and what a few updates of DreamerV3 make of them.

NumPy's legacy generator is used because its streams never change.
"""

import zlib

import jax
import numpy as np

from tests.frames import agent_for, steps_of
from wmaudit.runs.presets import make_config
from wmaudit.training.state import Seen

ACTIONS = 5
UPDATES = 3
# No two sizes agree, so that a swapped axis cannot pass.
SMALL = {
    "protocol.frame_size": 16,
    "model.state_size": 24,
    "model.variables": 6,
    "model.classes": 7,
    "model.width": 20,
    "model.channels": 4,
    "model.batch_size": 3,
    "model.batch_length": 10,
    # Both lie where this size of model meets them.
    "model.free_nats": 11.0,
    "model.clip_norm": 100.0,
}


def make_agent(settings, actions=ACTIONS):
    fixed = {"game": "boxing", "lp": False, "precision": "float32"}
    return agent_for(make_config(fixed | settings), actions)


def quick_key():
    """Of the generator that compiles fastest."""
    return jax.random.key(0, impl="unsafe_rbg")


def generator(name):
    return np.random.RandomState(zlib.crc32(name.encode()))


def name_of(path):
    return jax.tree_util.keystr(path, simple=True, separator="/")


def by_name(tree):
    leaves = jax.tree.leaves_with_path(tree)
    return {name_of(path): np.asarray(leaf) for path, leaf in leaves}


def weight(name, shape):
    """Zero nowhere, and large enough for every term of every loss to matter."""
    draw = generator(name).standard_normal(shape)
    if name.endswith("kernel"):
        gain = 2.5 if name.endswith("out/kernel") and len(shape) == 2 else 1
        gain *= 2 if name.endswith("reward/out/kernel") else 1  # Returns spread past 1.
        return draw * gain / np.sqrt(np.prod(shape[:-1]))
    # Most imagined states go on, so that late steps of a rollout have weight.
    return 0.3 * draw + name.endswith("scale") + 2 * name.endswith("continue/out/bias")


def seeded_learner(agent):
    def seeded(tree):
        return jax.tree.map_with_path(
            lambda path, x: weight(name_of(path), x.shape).astype(x.dtype), tree
        )

    def filled(path, x):
        if "slow_critic" in name_of(path):
            name = name_of(path).partition("slow_critic")[2]
            return weight(f"slow_critic{name}", x.shape).astype(x.dtype)
        return np.zeros(x.shape, x.dtype)

    like = jax.eval_shape(agent.init, jax.random.PRNGKey(0))
    return jax.tree.map_with_path(filled, like)._replace(params=seeded(like.params))


def seeded_batch(agent, index):
    """`[B, T]` rows. The first two windows each hold the end of an episode."""
    c, side = agent.config.model, agent.config.protocol.frame_size
    shape, rng = (c.batch_size, c.batch_length), generator(f"batch{index}")
    terminal = np.zeros(shape, bool)
    terminal[0, 2 + index] = terminal[1, -2 - index] = True
    return steps_of(
        frame=rng.randint(256, size=(*shape, side, side, 3)).astype(np.uint8),
        action=rng.randint(agent.specs.action.size, size=shape).astype(np.int32),
        reward=rng.choice([0, 0, 1, -2, 0.3, 150], shape).astype(np.float32),
        terminal=terminal,
        first=np.roll(terminal, 1, 1),
    )


def tensors(learner):
    """Every weight, and Adam's mean of its gradient."""
    found = by_name(learner.params)
    for name, x in by_name(learner.statistics).items():
        if "slow_critic" in name:
            found[name[name.index("slow_critic") :]] = x
    for name, x in by_name(learner.optimisers).items():
        if "/mu/" in name:
            found["gradient/" + name.partition("/mu/")[2]] = x
    return found


def train(agent, learner):
    """The last learner, and the metrics of each update."""
    update, history = jax.jit(agent.phases[0].update), []
    for index in range(UPDATES):
        learner, metrics = update(learner, seeded_batch(agent, index))
        history.append({name: float(value) for name, value in metrics.items()})
    return learner, history


def play(agent, params):
    """The actions `[T, B]` chosen on the first batch's frames, and the last h."""
    batch, act = seeded_batch(agent, 0), jax.jit(agent.act, static_argnums=4)
    batch.first[:, 0] = True
    memory, actions = agent.init_memory(len(batch.first)), [batch.action[:, 0]]
    for frame, first in zip(batch.frame.swapaxes(0, 1), batch.first.T, strict=True):
        seen = Seen({"frame": frame}, first, actions[-1])
        memory, action = act(params, memory, seen, jax.random.PRNGKey(0), False)
        actions.append(np.asarray(action))
    return np.array(actions[1:]), np.asarray(memory.h)


def fingerprint(name, x):
    """The norm, and the product with a seeded direction, which is about as large."""
    direction = generator(f"direction/{name}").standard_normal(x.shape)
    return [float(np.linalg.norm(x)), float((x * direction).sum())]
