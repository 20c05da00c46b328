"""Attacks that give a loss for each step. A score is its mean up to a horizon."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Attack, Scored, StepLosses, Task
from wmaudit.audit.attacks.columns import EACH_STEP, Column, Columns, at_each_horizon
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.span import Span
from wmaudit.core.world_model import Ability


def over_windows(name: str, losses: StepLosses, task: Task) -> NDArray[np.float64]:
    """`losses` of every window, averaged over the draws of the model's randomness."""
    windows, size, parts = task.sample.windows, task.sizes.batch, []
    draws = 1 if getattr(task.model, "deterministic", False) else task.sample.draws
    batches = rollouts.in_batches(len(windows), size)
    with task.progress(name, len(batches)) as advance:
        for rows in batches:
            batch = rollouts.gather([windows[row] for row in rows], size, task.seed)
            found = losses(task.model, batch, draws)
            parts.append(np.array(found, np.float64).mean(0)[: len(rows)])
            advance()
    return np.concatenate(parts)


def by_horizon(name: str, steps: NDArray[np.float64], span: Span) -> Columns:
    """Losses within the context, where an attack has them, count at every horizon."""
    context = steps.shape[1] - span.horizon
    return {
        column: steps[:, : context + column.steps(span)].mean(1)
        for column in at_each_horizon(name, span)
    }


def stepwise(
    name: str, losses: StepLosses, needs: Iterable[Ability], **fields: Any
) -> Attack:
    def score(task: Task) -> Scored:
        steps = over_windows(name, losses, task)
        # Recitals are sought in a loss of each frame given its past.
        kept = {Column(name, EACH_STEP): steps} if fields.get("one_step") else {}
        return Scored(kept | by_horizon(name, steps, task.sample.span), {})

    return Attack(name, score, needs=frozenset(needs), **fields)


def each_draw(model: Any, method: Callable[..., Any], batch: Batch, draws: int) -> Any:
    seeds = np.stack([batch.seeds(draw) for draw in range(draws)])
    if getattr(model, "takes_draws", False):
        return method(batch.frames, batch.actions, seeds, **batch.extras(model))
    return [
        method(batch.frames, batch.actions, each, **batch.extras(model))
        for each in seeds
    ]
