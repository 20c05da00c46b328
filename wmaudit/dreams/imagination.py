"""What an agent imagines after real frames, and how suspect each step looks to it."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from wmaudit.models.dynamics import Actions, Frames, Latent
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Agent
from wmaudit.training.linear_prior import LinearPrior


class Dream(NamedTuple):
    """`action[:, t]` led to all else at t."""

    action: Int[Array, "B H"]
    frame: Float[Array, "B H height width 3"]  # In [0, 1].
    reward: Float[Array, "B H"]
    ended: Bool[Array, "B H"]
    scores: dict[str, Float[Array, "B H"]]


@functools.partial(jax.jit, static_argnames=("agent", "prior", "horizon"))
def dream(
    agent: Agent,
    prior: LinearPrior | None,
    params: Params,
    frames: Frames,
    actions: Actions,
    horizon: int,
    key: PRNGKeyArray,
) -> Dream:
    model, params = agent.model, agent.model.compute.cast(params)
    weights = params["world_model"]
    # One step more, which only the later alignment of the score looks at.
    start, rollout = agent.rollout_after(params, frames, actions, horizon + 1, key)
    latents = jax.tree.map(lambda x: x[:horizon], rollout.latents)
    scores = {"entropy": model.prior_entropy(weights, latents)}
    if prior:
        scores |= _linear_scores(prior, params["linear_prior"], start, rollout.latents)
    dreamt = Dream(
        rollout.actions[:horizon],
        model.decode(weights, latents).astype(jnp.float32).clip(0, 1),
        *model.predict(weights, latents),
        scores,
    )
    return jax.tree.map(lambda x: x.swapaxes(0, 1), dreamt)


def _linear_scores(
    prior: LinearPrior, params: Params, start: Latent, latents: Latent
) -> dict[str, Any]:
    """h_t is fixed before z_t is drawn, so a bad draw first moves h_{t+1}."""
    score = prior.score(params, jnp.concatenate([start.h[None], latents.h]))
    return {"linear": score[:-1], "linear_next": score[1:]}
