"""What an agent imagines after real frames, and how suspect each step looks to it."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.core.errors import UserError
from wmaudit.dreams.detectors.base import Detector, Imagination
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Agent
from wmaudit.training.dynamics import Actions, Frames


class Dream(NamedTuple):
    """`action[:, t]` led to all else at t."""

    action: Int[Array, "B H"]
    frame: Float[Array, "B H height width 3"]  # In [0, 1].
    reward: Float[Array, "B H"]
    ended: Bool[Array, "B H"]
    scores: dict[str, Float[Array, "B H"]]


@functools.partial(jax.jit, static_argnames=("agent", "detectors", "horizon"))
def dream(
    agent: Agent,
    detectors: tuple[Detector, ...],
    params: Params,
    frames: Frames,
    actions: Actions,
    horizon: int,
    key: PRNGKeyArray,
) -> Dream:
    model, params = agent.model, agent.model.compute.cast(params)
    weights = params["world_model"]
    # One step more, which only detectors look at.
    start, rollout = agent.rollout_after(params, frames, actions, horizon + 1, key)
    latents = jax.tree.map(lambda x: x[:horizon], rollout.latents)
    seen = Imagination(agent, params, start, latents, rollout.latents)
    scores = {each.name: each.score(seen) for each in detectors}
    for name, score in scores.items():
        if jnp.shape(score) != (wanted := (horizon, len(frames))):
            raise UserError(
                f"The detector {name} returned shape {jnp.shape(score)}. "
                f"Return [H, B], here {wanted}."
            )
    dreamt = Dream(
        rollout.actions[:horizon],
        model.decode(weights, latents).astype(jnp.float32).clip(0, 1),
        *model.predict(weights, latents),
        scores,
    )
    return jax.tree.map(lambda x: x.swapaxes(0, 1), dreamt)
