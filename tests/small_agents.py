"""The three agents at the smallest sizes that take every path."""

import functools

import jax

from tests.frames import agent_for
from tests.training.transformer_cases import name_of, weight
from wmaudit.runs.presets import make_config
from wmaudit.runs.registry import recipes

AGENTS = tuple(recipes())
ACTIONS, SIDE = 3, 16
SETTINGS = {
    "dreamer": {"model.prefill": 100},
    "storm": {"model.prefill": 100, "model.batch_length": 8},
    "iris": {
        "model.epoch_steps": 128,
        "model.idle_epochs": 1,
        "model.tokenizer.updates": 2,
        "model.transformer.updates": 2,
        "model.transformer.context": 7,
        # So this phase codes the whole replay, and the actor-critic's each batch.
        "model.transformer.batch_size": 52,
    },
}


def small(name, **settings):
    shared = {
        "agent": name,
        "game": "pong",
        "preset": "smoke",
        "seed": 2,  # Its ledger withholds the second and third blocks.
        "steps": 700,
        "protocol.frame_size": 16 if name == "iris" else 8,
        "save_every_seconds": 1e6,
    }
    return make_config(shared | SETTINGS[name] | settings)


@functools.cache
def seeded(name, **settings):
    """An agent, and weights under which every input matters."""
    agent = agent_for(small(name, **{"protocol.frame_size": SIDE}, **settings), ACTIONS)
    shapes = jax.eval_shape(agent.init, jax.random.PRNGKey(0))
    return agent, jax.tree.map_with_path(_sharp_weight, shapes.params)


def _sharp_weight(path, leaf):
    """A frame decides its z, more than the biases and the noise do."""
    value, name = weight(path, leaf), name_of(path)
    if name.endswith(("encoder/conv0/kernel", "posterior/kernel")):
        return 20 * (value - value.reshape(-1, value.shape[-1]).mean(0))
    return value
