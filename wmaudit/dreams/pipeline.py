"""From a run to its dreams, measured."""

import jax
import numpy as np

from wmaudit.audit.progress import Progress, silent
from wmaudit.audit.stored_runs import describe
from wmaudit.data.player import GameFactory, open_game
from wmaudit.dreams.branches import branch
from wmaudit.dreams.clips import Shortlist
from wmaudit.dreams.imagination import dream
from wmaudit.dreams.play import pauses
from wmaudit.dreams.result import CONTEXT, ERRORS, DreamOptions, DreamResult
from wmaudit.dreams.statistics import measure
from wmaudit.errors import UserError
from wmaudit.nets.compute import Params
from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.folder import Run, from_newest
from wmaudit.training.agent import Agent
from wmaudit.training.evaluate import load_agent
from wmaudit.training.linear_prior import LinearPrior, Moments


def dream_run(
    run: Run,
    options: DreamOptions,
    progress: Progress = silent,
    games: GameFactory = open_game,
) -> DreamResult:
    """Of the run's last checkpoint."""
    prior = LinearPrior(run.config.linear_prior) if run.config.lp else None

    def load(run: Run) -> tuple[Agent, Params, float | None, str, int]:
        return (
            *load_agent(run),
            _threshold(run, prior) if prior else None,
            describe(run),
            run.step,
        )

    agent, params, threshold, subject, step = from_newest(run, load)
    play_key, dream_key = jax.random.split(jax.random.PRNGKey(options.seed))
    shortlist, batches = Shortlist(options.seed), []
    with progress("Playing and dreaming", options.steps) as advance:
        for pause in pauses(
            agent, params, run.config, options, games, play_key, advance
        ):
            key = jax.random.fold_in(dream_key, pause.number)
            dreamt = dream(
                agent, prior, params, pause.frames, pause.actions, options.horizon, key
            )
            branches = branch(pause, jax.device_get(dreamt), agent.learnt_reward)
            shortlist.add(branches, "linear" if prior else "entropy")
            batches.append(branches.rollouts)
    if not any(len(batch.game) for batch in batches):
        raise UserError(
            f"No rollout began: each needs {CONTEXT} frames of one episode before it.\n"
            "Give a smaller --spacing, or more --steps."
        )
    rollouts = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return DreamResult(
        subject=subject,
        options=options,
        threshold=threshold,
        rollouts=rollouts,
        truths={name: measure(rollouts, name, threshold) for name in ERRORS},
        clips=shortlist.clips,
        step=step,
    )


def _threshold(run: Run, prior: LinearPrior) -> float:
    like = {"learner": {"statistics": {"linear_prior": Moments(*np.zeros(4))}}}  # type: ignore[arg-type]
    stored = load_part(run.saved(), "training", like)
    moments = stored["learner"]["statistics"]["linear_prior"]
    if not moments.weight:
        raise UserError(
            f"{run.path} has made no update yet, so its Linear Prior has no threshold. "
            "Train it for more --steps."
        )
    return float(prior.threshold(moments))
