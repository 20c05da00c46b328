"""Reconstruction for a model with no decoder: its predicted embeddings against the true."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Scored, Task
from wmaudit.audit.attacks.columns import EACH_STEP, PREDICTION, Column
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.attacks.stepwise import by_horizon, over_windows
from wmaudit.core.errors import UserError


def score(name: str, task: Task) -> Scored:
    """Its evidence is what the errors must be read beside, since they have no unit.

    `repeated` is each step's error in repeating the context's last embedding, and
    `spread` how much a window's embeddings change, as a share of their size.
    """
    span = task.sample.span
    found = over_windows(name, _measure, task)
    errors, repeated, spread = np.split(found, [span.horizon, 2 * span.horizon], axis=1)
    columns = by_horizon(name, errors, span) | {Column(PREDICTION, EACH_STEP): errors}
    return Scored(columns, {"repeated": repeated, "spread": spread[:, 0]})


def _measure(model: Any, batch: Batch, draws: int) -> list[NDArray]:
    return [_one_draw(model, batch, draw) for draw in range(draws)]


def _one_draw(model: Any, batch: Batch, draw: int) -> NDArray:
    embedded = rollouts.embed(model, batch, draw)
    predicted, truth = (
        rollouts.predict(model, batch, draw),
        embedded[:, batch.context :],
    )
    if predicted.shape != truth.shape:
        raise UserError(
            f"The model's `predict` returned shape {predicted.shape}. Return an embedding "
            f"for each future action, as `embed` gives them, here {truth.shape}."
        )
    held = np.broadcast_to(embedded[:, batch.context - 1, None], truth.shape)
    spreads = [[_spread(window)] for window in embedded]
    return np.hstack(
        [model.distance(predicted, truth), model.distance(held, truth), spreads]
    )


def _spread(embeddings: NDArray) -> float:
    size = np.square(embeddings, dtype=float).mean()
    return float(np.sqrt(embeddings.var(0, dtype=float).mean() / size)) if size else 0.0
