"""From a run to its dreams, measured."""

from collections.abc import Sequence

import jax
import numpy as np

from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.dreams.branches import branch
from wmaudit.dreams.clips import Shortlist
from wmaudit.dreams.detectors.base import Detector
from wmaudit.dreams.detectors.builtin import detectors_for
from wmaudit.dreams.imagination import dream
from wmaudit.dreams.play import pauses
from wmaudit.dreams.result import CONTEXT, ERRORS, DreamOptions, DreamResult
from wmaudit.dreams.statistics import measure
from wmaudit.envs.player import GameFactory, open_game
from wmaudit.nets.compute import Params
from wmaudit.runs.folder import Export, Run, from_newest
from wmaudit.training.agent import Agent
from wmaudit.training.stored import load_agent, load_threshold


def measure_dreams(
    run: Run,
    options: DreamOptions,
    progress: Reporter = silent,
    games: GameFactory = open_game,
    own: Sequence[Detector] = (),
) -> DreamResult:
    """Of the run's last checkpoint, by the built-in detectors and the caller's `own`."""
    detectors = detectors_for(run.config.lp, own)

    def load(run: Run) -> tuple[Agent, Params, float | None, str, int]:
        return (
            *load_agent(run),
            _threshold(run) if run.config.lp else None,
            run.describe(),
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
                agent,
                detectors,
                params,
                pause.frames,
                pause.actions,
                options.horizon,
                key,
            )
            branches = branch(pause, jax.device_get(dreamt), agent.learnt_reward)
            for name, score in branches.rollouts.scores.items():
                if not np.isfinite(score).all():
                    raise UserError(
                        f"The detector {name} returned NaN or infinity. Check it, and the "
                        "model's weights."
                    )
            shortlist.add(branches, detectors[0].name)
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
        detectors=detectors,
        rollouts=rollouts,
        truths={name: measure(rollouts, name, detectors, threshold) for name in ERRORS},
        clips=shortlist.clips,
        step=step,
    )


def _threshold(run: Run) -> float:
    if (threshold := load_threshold(run)) is None:
        cure = "Train its run for more --steps, and export that again."
        raise UserError(
            f"{run.path} has made no update yet, so its Linear Prior has no threshold. "
            + (cure if isinstance(run, Export) else "Train it for more --steps.")
        )
    return threshold
