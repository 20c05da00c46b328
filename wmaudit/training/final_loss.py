"""`loss.json`: a finished run's losses on its members and on what it withheld."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from wmaudit import files
from wmaudit.data.recordings import draw
from wmaudit.data.seeds import Stream, generator
from wmaudit.runs.folder import Run
from wmaudit.runs.recordings import load_recordings
from wmaudit.training.agent import Metrics
from wmaudit.training.agents.registry import build_agent
from wmaudit.training.trainee import stored_state

BATCHES = 32


def save_final_loss(run: Run) -> dict[str, dict[str, float]]:
    """By side, each term of the training loss. No update is kept."""
    agent, recordings = build_agent(run.config, run.num_actions), load_recordings(run)
    learner = jax.device_put(stored_state(run, agent).learner)
    tables = {s: recordings.rows(s) for s in recordings.sides if recordings.count(s)}
    losses: dict[str, dict[str, float]] = {side: {} for side in tables}
    for lesson in agent.lessons:
        measure = jax.jit(functools.partial(_losses, lesson.update))
        constants = jax.device_put(lesson.constants())
        shape = (lesson.batch_size, lesson.batch_length)
        for side, rows in tables.items():
            rng = generator(run.config.seed, Stream.FINAL_LOSS)
            found = [
                measure(
                    learner,
                    draw(rows, recordings.action_range, rng, *shape),
                    *constants,
                )
                for _ in range(BATCHES)
            ]
            losses[side] |= jax.tree.map(lambda *x: float(np.mean(x)), *found)
    files.write_json(run.path / "loss.json", {"step": run.progress().step, **losses})
    return losses


def _losses(update: Callable[..., tuple[Any, Metrics]], *arguments: Any) -> Metrics:
    _, metrics = update(*arguments)
    return {name: value for name, value in metrics.items() if name.startswith("loss/")}
