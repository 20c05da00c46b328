"""`loss.json`: a finished run's losses on its members and on what it withheld."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from wmaudit.core import files
from wmaudit.core.seeds import Stream, generator
from wmaudit.runs.folder import Run
from wmaudit.runs.recordings import load_recordings
from wmaudit.training.build import build_agent
from wmaudit.training.state import Metrics
from wmaudit.training.writer import stored_state

BATCHES = 32


def save_final_loss(run: Run) -> dict[str, dict[str, float]]:
    """By side, each term of the training loss. No update is kept."""
    agent, recordings = build_agent(run.config, run.specs), load_recordings(run)
    learner = jax.device_put(stored_state(run, agent).learner)
    sides = filter(recordings.count, recordings.sides)
    tables = {side: recordings.table(side, agent.timing) for side in sides}
    losses: dict[str, dict[str, float]] = {side: {} for side in tables}
    for phase in agent.phases:
        measure = jax.jit(functools.partial(_losses, phase.update))
        constants = jax.device_put(phase.constants())
        for side, table in tables.items():
            rng = generator(run.config.seed, Stream.FINAL_LOSS)
            batches = (phase.sample(table, rng) for _ in range(BATCHES))
            found = [measure(learner, batch, *constants) for batch in batches]
            losses[side] |= jax.tree.map(lambda *x: float(np.mean(x)), *found)
    files.write_json(run.path / "loss.json", {"step": run.progress().step, **losses})
    return losses


def _losses(update: Callable[..., tuple[Any, Metrics]], *arguments: Any) -> Metrics:
    _, metrics = update(*arguments)
    return {name: value for name, value in metrics.items() if name.startswith("loss/")}
