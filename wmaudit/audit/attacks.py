"""The attacks that compare a model's output with a window's own frames.

Each gives a loss per step; a score is its mean up to a horizon, over several draws of
the model's randomness. Equations are those of "Imagined Memorisation".
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from wmaudit.audit import lpips, rollouts
from wmaudit.audit.columns import EACH_STEP, PREDICTION, Column, Columns
from wmaudit.audit.progress import Progress
from wmaudit.audit.result import CONTEXT, HORIZON, HORIZONS
from wmaudit.audit.rollouts import Batch
from wmaudit.audit.windows import Window

# The optional method of a model that each needs.
NEEDS = {"loss": "nll", "latent": "latent_loss", "encode_decode": "reconstruct"}
_RECITED = (PREDICTION, "loss", "latent")


def available(model: Any, attack: str) -> bool:
    return attack not in NEEDS or hasattr(model, NEEDS[attack])


def score(
    model: Any,
    windows: Sequence[Window],
    attack: str,
    *,
    seed: int,
    draws: int,
    batch_size: int,
    progress: Progress,
) -> Columns:
    """Scores every window with one attack, at each horizon."""
    batches = rollouts.in_batches(len(windows), batch_size)
    parts = []
    with progress(attack, len(batches)) as advance:
        for rows in batches:
            batch = rollouts.gather([windows[row] for row in rows], batch_size, seed)
            losses = jax.device_get(STEP_LOSSES[attack](model, batch, draws))
            parts.append(np.array(losses, np.float64).mean(0)[: len(rows)])
            advance()
    steps = np.concatenate(parts)
    scores = {Column(attack, EACH_STEP): steps} if attack in _RECITED else {}
    if attack == PREDICTION:
        return scores
    # Losses within the context, where an attack has them, count at every horizon.
    context = steps.shape[1] - HORIZON
    return scores | {
        Column(attack, horizon): steps[:, : context + horizon].mean(1)
        for horizon in HORIZONS
    }


def _reconstruction(model: Any, batch: Batch, draws: int) -> Any:
    """Eq. 1: LPIPS of the rollout under the true actions."""
    truth = lpips.embed(batch.frames[:, CONTEXT:])
    return [
        lpips.distance(lpips.embed(rollouts.imagine(model, batch, None, draw)), truth)
        for draw in range(draws)
    ]


def _loss(model: Any, batch: Batch, draws: int) -> Any:
    """Eq. 2: the loss of predicting each frame from those before it."""
    return _each_draw(model, model.nll, batch, draws)


def _latent(model: Any, batch: Batch, draws: int) -> Any:
    """As Eq. 2, with no decoder."""
    return _each_draw(model, model.latent_loss, batch, draws)


def _encode_decode(model: Any, batch: Batch, draws: int) -> Any:
    """Squared error per pixel of frames that the model is shown: no prediction."""
    decoded = _each_draw(model, model.reconstruct, batch, draws)
    return [_squared_error(each, batch.frames) for each in decoded]


def _prediction(model: Any, batch: Batch, draws: int) -> Any:
    """Squared error per pixel of the first rollout under the true actions."""
    imagined = rollouts.imagine(model, batch, None)
    return [_squared_error(imagined, batch.frames[:, CONTEXT:])]


def _each_draw(model: Any, method: Callable[..., Any], batch: Batch, draws: int) -> Any:
    seeds = np.stack([batch.seeds(draw) for draw in range(draws)])
    if getattr(model, "takes_draws", False):
        return method(batch.frames, batch.actions, seeds)
    return [method(batch.frames, batch.actions, each) for each in seeds]


@jax.jit
def _squared_error(decoded: jax.Array, frames: jax.Array) -> jax.Array:
    error = lpips.to_unit_range(decoded) - lpips.to_unit_range(frames)
    return jnp.square(error).mean((-3, -2, -1))


# Each returns `[draws, B, steps]` losses, whose last HORIZON steps are the future.
STEP_LOSSES: dict[str, Callable[[Any, Batch, int], Any]] = {
    "reconstruction": _reconstruction,
    "loss": _loss,
    "latent": _latent,
    "encode_decode": _encode_decode,
    PREDICTION: _prediction,
}
