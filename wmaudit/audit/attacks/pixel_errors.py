"""Squared errors per pixel, which are scored as attacks are but join no test."""

from typing import Any

import jax
import jax.numpy as jnp

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Attack, Scored, Task
from wmaudit.audit.attacks.columns import EACH_STEP, PREDICTION, Column
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.attacks.stepwise import each_draw, over_windows, stepwise
from wmaudit.core.world_model import Ability
from wmaudit.nets.perceptual import to_unit_range


@jax.jit
def _squared_error(decoded: jax.Array, frames: jax.Array) -> jax.Array:
    return jnp.square(to_unit_range(decoded) - to_unit_range(frames)).mean((-3, -2, -1))


def _of_frames_shown(model: Any, batch: Batch, draws: int) -> Any:
    decoded = each_draw(model, model.reconstruct, batch, draws)
    return [_squared_error(each, batch.frames) for each in decoded]


def _of_one_rollout(model: Any, batch: Batch, draws: int) -> Any:
    imagined = rollouts.imagine(model, batch, None)
    return [_squared_error(imagined, batch.frames[:, batch.context :])]


def _prediction(task: Task) -> Scored:
    steps = over_windows(PREDICTION, _of_one_rollout, task)
    return Scored({Column(PREDICTION, EACH_STEP): steps}, {})


ENCODE_DECODE = stepwise("encode_decode", _of_frames_shown, [Ability.RECONSTRUCT])
ROLLOUT_ERROR = Attack(PREDICTION, _prediction, needs=frozenset([Ability.DECODE]))
