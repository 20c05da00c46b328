"""Starts, resumes or extends runs."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from jax.sharding import Mesh

from wmaudit.config.run import RunConfig
from wmaudit.data.canaries import choose_canaries
from wmaudit.data.player import GameFactory, open_game
from wmaudit.devices import choose_mesh, on_writer
from wmaudit.errors import UserError
from wmaudit.runs.folder import Run, claim_run, open_run
from wmaudit.runs.recordings import take_in
from wmaudit.training.agent import Agent
from wmaudit.training.agents.registry import build_agent
from wmaudit.training.loop import Loop, Watcher, last_step, phase_starts, phases_of
from wmaudit.training.programs import check_batches


def train(
    configs: Mapping[Path, RunConfig],
    watch: Watcher = lambda status: False,
    games: GameFactory = open_game,
    mesh: Mesh | None = None,
) -> list[Run]:
    """Trains each config, all alike but for the seed, in its folder.

    Returns the runs as they are saved: finished, unless `watch` stopped them.
    """
    shared, *others = {dataclasses.replace(c, seed=0) for c in configs.values()}
    if others:
        raise UserError("Runs that train together may differ only in their seed.")
    choose_canaries(0, shared.canaries, shared.steps)  # Refuses too many at once.
    if shared.data:
        on_writer(lambda: [take_in(*item) for item in configs.items()])
        num_actions = open_run(next(iter(configs))).num_actions
    else:
        num_actions = games(shared, shared.protocol).num_actions
    agent = build_agent(shared, num_actions, len(configs))
    mesh = mesh or choose_mesh()
    check_batches(agent, shared, mesh)
    with contextlib.ExitStack() as stack:
        on_writer(
            lambda: [
                stack.enter_context(claim_run(path, config, num_actions))
                for path, config in configs.items()
            ]
        )
        runs = [open_run(path) for path in configs]
        going = True
        while going and (unfinished := [run for run in runs if _left(run)]):
            cohort, until = _next_cohort(agent, unfinished)
            with Loop(agent, cohort, games, mesh) as loop:
                going = loop.run(until, watch)
            runs = [open_run(run.path) for run in runs]
    return runs


def phases_not_begun(run: Run) -> dict[str, int]:
    """The phases that have made no update, each with the step of its first."""
    agent, reached = build_agent(run.config, run.num_actions), run.progress().step
    starts = zip(phases_of(agent, run), phase_starts(agent, run), strict=True)
    firsts = {p.name: (start // p.every + 1) * p.every for p, start in starts}
    return {name: step for name, step in firsts.items() if step > reached}


def _left(run: Run) -> int:
    return last_step(run) - run.progress().step


def _next_cohort(agent: Agent, runs: Sequence[Run]) -> tuple[list[Run], int]:
    """The runs furthest behind that can move in step, and where they meet others."""
    places = [
        (run.progress().step, last_step(run), phase_starts(agent, run)) for run in runs
    ]
    step, last, starts = min(places)
    ahead = [
        place[0] for place in places if place[0] > step and place[1:] == (last, starts)
    ]
    cohort = [
        run for run, place in zip(runs, places, strict=True) if place == min(places)
    ]
    return cohort, min(ahead, default=last)
