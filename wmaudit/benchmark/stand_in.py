"""A run that is nearly at its end without having trained: random play, initial weights."""

import functools
from pathlib import Path

import loky
import numpy as np

from wmaudit.config.run import RunConfig
from wmaudit.data.player import random_play
from wmaudit.data.steps import Steps
from wmaudit.runs import play
from wmaudit.runs.checkpoints import save_checkpoint
from wmaudit.runs.folder import Run, claim_run, open_run
from wmaudit.runs.progress import Progress
from wmaudit.training.agent import Agent
from wmaudit.training.programs import initial_state
from wmaudit.training.trainee import checkpoint_parts, ledger_of

STEPS_LEFT = 200
_LONGEST_GAME = 2000


def stand_in(folder: Path, config: RunConfig, agent: Agent) -> Run:
    """All the stand-ins under `folder` share one recording."""
    steps, path = config.steps - STEPS_LEFT, folder / f"{config.agent}-{config.seed}"
    if (path / "checkpoints").exists():
        return open_run(path)
    recording = folder / f"play-{config.protocol.frame_size}-{steps}"
    if not recording.exists():
        play.save_play(recording, 0, _random_rows(config, steps))
    with claim_run(path, config, agent.model.num_actions) as run:
        play.save_ledger(path, ledger_of(run).extended_to(steps))
        for chunk in (recording / "replay").iterdir():
            (path / "replay" / chunk.name).hardlink_to(chunk)
        state = initial_state(agent, np.int32(config.seed))
        save_checkpoint(
            path, checkpoint_parts(state), Progress(step=steps, played=steps)
        )
    return open_run(path)


def _random_rows(config: RunConfig, steps: int) -> Steps:
    game = functools.partial(random_play, config, episodes=1, max_steps=_LONGEST_GAME)
    episodes: list[Steps] = []
    with loky.ProcessPoolExecutor() as pool:
        while sum(len(episode.first) for episode in episodes) < steps:
            seeds = range(len(episodes), len(episodes) + loky.cpu_count())
            episodes += [episode for (episode,) in pool.map(game, seeds)]
    return Steps(*map(np.concatenate, zip(*episodes, strict=True))).select(slice(steps))
