"""The compiled programs of the training loop. Every array has a leading axis of runs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from wmaudit.core.devices import BATCH, everywhere, replicate
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Observation
from wmaudit.data import replay as replays
from wmaudit.data.recorder import Admitted
from wmaudit.data.replay import Replay
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.state import Learner, Metrics, Seen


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
    """A phase's functions, compiled."""

    prepare: Callable[[Params, Replay, np.int32], Replay] | None
    sample: Callable[[Replay, PRNGKeyArray], tuple[PRNGKeyArray, Any]]
    update: Callable[[Learner, Any], tuple[Learner, Metrics]]


@functools.partial(jax.jit, static_argnums=0)
def initial_state(agent: Agent, seed: Int[Array, ""]) -> TrainState:
    """Of one run, without the leading axis."""
    keys = jax.random.split(jax.random.PRNGKey(seed), 3)
    action = jnp.zeros(1, jnp.int32)  # Only discrete actions are played.
    acting = Acting(agent.init_memory(1), action, keys[1])
    return TrainState(agent.init(keys[0]), acting, keys[2])


def state_shapes(agent: Agent) -> TrainState:
    return initial_state.eval_shape(agent, np.int32(0))


def stacked_shapes(agent: Agent, runs: int) -> TrainState:
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((runs, *x.shape), x.dtype), state_shapes(agent)
    )


def check_batches(agent: Agent, mesh: Mesh) -> None:
    for size in (phase.sample.size for phase in agent.phases):
        if size % mesh.size:
            raise UserError(
                f"A batch of {size} does not divide among {mesh.size} devices. "
                "Give --devices a number that divides it."
            )


@functools.cache
def compile_act(agent: Agent, runs: int, mesh: Mesh) -> Callable[..., Acting]:
    def act(*arguments: Any) -> Acting:
        acting = _over_runs(functools.partial(_act, agent), runs)(*arguments)
        return acting._replace(action=_first_devices(acting.action, mesh))

    return jax.jit(act, in_shardings=everywhere(mesh), out_shardings=everywhere(mesh))


@functools.cache
def compile_add(mesh: Mesh) -> Callable[[Replay, Admitted, np.int32], Replay]:
    add, whole = jax.vmap(replays.add, (0, 0, None)), everywhere(mesh)
    return jax.jit(add, in_shardings=whole, out_shardings=whole, donate_argnums=0)


def compile_update(agent: Agent, phase: Phase, replay: Replay, mesh: Mesh) -> Update:
    """Needs only the shapes of `replay`, so it can run while the first steps are played.

    The batch is split over the devices, and each holds all the rest. XLA then makes every
    mean, percentile and gradient global, so the update is that of one device.
    """
    runs, whole = len(replay.streak), everywhere(mesh)
    learner, _, key = stacked_shapes(agent, runs)
    prepare = None
    if phase.prepare:
        preparing = jax.jit(
            _sharing_the_rest(phase.prepare, runs),
            in_shardings=whole,
            out_shardings=whole,
        )
        prepare = preparing.lower(learner.params, replay, np.int32(0)).compile()
        replay = prepare.out_info
    sampling = jax.jit(
        _over_runs(functools.partial(_sample, phase), runs),
        in_shardings=whole,
        out_shardings=(whole, by_batch(mesh)),
    )
    sample = sampling.lower(replay, key).compile()
    learn = compile_learning(phase, learner, sample.out_info[1], mesh)
    return Update(prepare, sample, learn)


def compile_learning(
    phase: Phase, learner: Learner, batch: Any, mesh: Mesh
) -> Callable[[Learner, Any], tuple[Learner, Metrics]]:
    """Needs only the shapes of `learner` and `batch`."""
    constants = replicate(phase.constants(), mesh)
    update = lower_update(phase, learner, batch, constants, mesh).compile()
    return lambda learner, batch: update(learner, batch, *constants)


def lower_update(
    phase: Phase, learner: Learner, batch: Any, constants: tuple[Any, ...], mesh: Mesh
) -> jax.stages.Lowered:
    whole = everywhere(mesh)
    updating = jax.jit(
        _sharing_the_rest(phase.update, len(learner.key)),
        in_shardings=(whole, by_batch(mesh), *[whole] * len(constants)),
        out_shardings=whole,
        donate_argnums=0,
    )
    return updating.lower(learner, batch, *constants)


def by_batch(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(None, BATCH))


def _first_devices(action: Array, mesh: Mesh) -> Array:
    """Hosts must play the same game, even if their devices round differently."""

    def agree(own: Array) -> Array:
        return jax.lax.psum(jnp.where(jax.lax.axis_index(BATCH) == 0, own, 0), BATCH)

    whole = PartitionSpec()
    return jax.shard_map(agree, mesh=mesh, in_specs=whole, out_specs=whole)(action)


def _over_runs(function: Callable[..., Any], runs: int) -> Callable[..., Any]:
    if runs > 1:
        return jax.vmap(function)

    def alone(*arguments: Any) -> Any:
        result = function(*jax.tree.map(lambda x: x[0], arguments))
        return jax.tree.map(lambda x: x[None], result)

    return alone


def _sharing_the_rest(function: Callable[..., Any], runs: int) -> Callable[..., Any]:
    """Only the first two arguments have an axis of runs."""

    def shared(first: Any, second: Any, *rest: Any) -> Any:
        return _over_runs(lambda *own: function(*own, *rest), runs)(first, second)

    return shared


def _act(
    agent: Agent,
    params: Params,
    acting: Acting,
    observation: Observation,
    first: Bool[Array, ""],
    at_random: Bool[Array, ""],
) -> Acting:
    key, policy_key, random_key = jax.random.split(acting.key, 3)
    seen = Seen(
        jax.tree.map(lambda x: x[None], observation), first[None], acting.action
    )
    memory, action = agent.act(params, acting.memory, seen, policy_key, False)
    random = jax.random.randint(random_key, (1,), 0, agent.specs.action.size)
    return Acting(memory, jnp.where(at_random, random, action), key)


def _sample(
    phase: Phase, replay: Replay, key: PRNGKeyArray
) -> tuple[PRNGKeyArray, Any]:
    key, sample_key = jax.random.split(key)
    return key, phase.sample(replay, sample_key)
