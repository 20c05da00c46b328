"""When a run ends, and when each of its phases begins."""

from collections.abc import Sequence

from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.build import build_agent
from wmaudit.training.writer import ledger_of


def last_step(run: Run) -> int:
    """A run that is extended goes through all its idle steps again."""
    progress = run.progress()
    to_play = run.config.steps - progress.played
    to_idle = run.config.idle_steps - (0 if to_play else progress.idle)
    return progress.step + to_play + to_idle


def scheduled_phases(agent: Agent, run: Run) -> Sequence[Phase]:
    """Each with its `start` in this run, where the ledger's coin can make it later."""
    if not run.config.plays:
        return agent.phases
    ledger, progress = ledger_of(run), run.progress()

    def step_with(members: int) -> int:
        played = ledger.steps_until(members)
        if played <= progress.played:
            return played
        # Idle steps bring no members: neither those so far, nor those to come.
        step = progress.step + played - progress.played
        return step if played <= run.config.steps else max(step, last_step(run))

    return [
        phase._replace(start=max(phase.start, step_with(phase.rows_needed)))
        for phase in agent.phases
    ]


def phases_not_begun(run: Run) -> dict[str, int]:
    """The phases that have made no update, each with the step of its first."""
    agent = build_agent(run.config, run.specs)
    firsts = {
        phase.name: (phase.start // phase.every + 1) * phase.every
        for phase in scheduled_phases(agent, run)
    }
    return {name: step for name, step in firsts.items() if step > run.progress().step}


def next_cohort(agent: Agent, runs: Sequence[Run]) -> tuple[list[Run], int]:
    """The runs furthest behind that can move in step, and where they meet others."""
    steps = [run.progress().step for run in runs]
    plans = [
        (last_step(run), [phase.start for phase in scheduled_phases(agent, run)])
        for run in runs
    ]
    behind, plan = min(zip(steps, plans, strict=True))
    alike = [index for index, other in enumerate(plans) if other == plan]
    cohort = [runs[index] for index in alike if steps[index] == behind]
    ahead = [steps[index] for index in alike if steps[index] > behind]
    return cohort, min(ahead, default=last_step(cohort[0]))
