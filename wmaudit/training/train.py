"""Starts, resumes or extends runs."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from jax.sharding import Mesh

from wmaudit.core.devices import choose_mesh, on_writer
from wmaudit.core.errors import UserError
from wmaudit.core.sources import Recorded
from wmaudit.core.specs import Discrete, Specs
from wmaudit.data.canaries import choose_canaries
from wmaudit.envs.environment import Environment, import_module_of
from wmaudit.envs.player import GameFactory, open_game
from wmaudit.runs.claims import claim_run
from wmaudit.runs.config import OF_RECORDINGS, RunConfig
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.recordings import import_dataset
from wmaudit.training.build import build_agent
from wmaudit.training.loop import Loop, Watcher
from wmaudit.training.programs import check_batches
from wmaudit.training.schedule import last_step, next_cohort


def train(
    configs: Mapping[Path, RunConfig],
    watch: Watcher = lambda status: False,
    games: GameFactory = open_game,
    mesh: Mesh | None = None,
) -> list[Run]:
    """Trains each config, all alike but for the seed, in its folder.

    Returns the runs as they are saved: finished, unless `watch` stopped them.
    """
    mesh = mesh or choose_mesh()
    with claim_runs(configs, mesh, games) as runs:
        return train_claimed(runs, watch, mesh, games)


@contextlib.contextmanager
def claim_runs(
    configs: Mapping[Path, RunConfig],
    mesh: Mesh,
    games: GameFactory = open_game,
    say: Callable[[str], object] = lambda text: None,
) -> Iterator[list[Run]]:
    """The first half of `train`, which may be interrupted at any point.

    Checks the configs, makes or locks their folders, and copies any recordings in.
    `say` is told what an environment's frames are.
    """
    shared, *others = set(map(_program, configs.values()))
    if others:
        raise UserError("Runs that train together may differ only in their seed.")
    if isinstance(source := shared.source, Recorded):
        # Before the copy, which is long. No batch's size depends on the specs.
        unknown = Specs.of_frames(shared.protocol.frame_size, Discrete(1))
        check_batches(build_agent(shared, unknown), mesh)
        on_writer(lambda: [import_dataset(*item) for item in configs.items()])
        specs = {path: open_run(path).specs for path in configs}
    else:
        choose_canaries(0, shared.canaries, shared.steps)  # Refuses too many at once.
        import_module_of(source.env)
        game = games(source, shared.protocol)
        if isinstance(game, Environment):
            say(" ".join(game.survey().describe()))
        specs = dict.fromkeys(configs, game.specs)
        check_batches(build_agent(shared, game.specs), mesh)
    with contextlib.ExitStack() as stack:
        on_writer(
            lambda: [
                stack.enter_context(claim_run(path, config, specs[path]))
                for path, config in configs.items()
            ]
        )
        yield [open_run(path) for path in configs]


def train_claimed(
    runs: Sequence[Run], watch: Watcher, mesh: Mesh, games: GameFactory = open_game
) -> list[Run]:
    """The second half, for the runs that `claim_runs` holds."""
    shared = _program(runs[0].config)
    agent, going = build_agent(shared, runs[0].specs, len(runs)), True
    while going and (left := [r for r in runs if r.progress().step < last_step(r)]):
        cohort, until = next_cohort(agent, left)
        with Loop(agent, cohort, games, mesh) as loop:
            going = loop.run(until, watch)
        runs = [open_run(run.path) for run in runs]
    return list(runs)


def _program(config: RunConfig) -> RunConfig:
    """Less the settings that only choose a run's data, which runs need not share."""
    return config.updated({n: getattr(RunConfig, n) for n in ("seed", *OF_RECORDINGS)})
