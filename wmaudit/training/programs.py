"""The compiled programs of the training loop. Every array has a leading axis of runs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt8

from wmaudit.data import replay as replays
from wmaudit.data.replay import Replay
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Agent, Learner, Metrics, Phase, Seen


class Acting(NamedTuple):
    memory: Any
    action: Int[Array, " 1"]  # The one just chosen.
    key: PRNGKeyArray


class TrainState(NamedTuple):
    """All that changes on the device, replay aside."""

    learner: Learner
    acting: Acting
    replay_key: PRNGKeyArray


class Update(NamedTuple):
    sample: Callable[[Replay, PRNGKeyArray], tuple[PRNGKeyArray, Any]]
    update: Callable[[Learner, Any], tuple[Learner, Metrics]]


def initial_state(agent: Agent, seed: Int[Array, ""]) -> TrainState:
    """Of one run, without the leading axis."""
    keys = jax.random.split(jax.random.PRNGKey(seed), 3)
    acting = Acting(agent.init_memory(1), jnp.zeros(1, jnp.int32), keys[1])
    return TrainState(agent.init(keys[0]), acting, keys[2])


class Programs:
    def __init__(self, agent: Agent, runs: int) -> None:
        def compiled(function: Callable[..., Any], *donated: int) -> Any:
            return jax.jit(_over_runs(function, runs), donate_argnums=donated)

        self.act = compiled(functools.partial(_act, agent))
        self.updates = {
            phase.name: Update(
                compiled(functools.partial(_sample, phase)), compiled(phase.update, 0)
            )
            for phase in agent.phases
        }
        self.add = jax.jit(jax.vmap(replays.add, (0, 0, None)), donate_argnums=0)


def _over_runs(function: Callable[..., Any], runs: int) -> Callable[..., Any]:
    if runs > 1:
        return jax.vmap(function)

    def alone(*arguments: Any) -> Any:
        result = function(*jax.tree.map(lambda x: x[0], arguments))
        return jax.tree.map(lambda x: x[None], result)

    return alone


def _act(
    agent: Agent,
    params: Params,
    acting: Acting,
    frame: UInt8[Array, "height width 3"],
    first: Bool[Array, ""],
    at_random: Bool[Array, ""],
) -> Acting:
    key, policy_key, random_key = jax.random.split(acting.key, 3)
    seen = Seen(frame[None], first[None], acting.action)
    memory, action = agent.act(params, acting.memory, seen, policy_key, False)
    random = jax.random.randint(random_key, (1,), 0, agent.model.num_actions)
    return Acting(memory, jnp.where(at_random, random, action), key)


def _sample(
    phase: Phase, replay: Replay, key: PRNGKeyArray
) -> tuple[PRNGKeyArray, Any]:
    key, sample_key = jax.random.split(key)
    return key, phase.sample(replay, sample_key)
