"""A run that is nearly at its end without having trained: random play, initial weights."""

from pathlib import Path

import numpy as np

from wmaudit.core.sources import Played
from wmaudit.core.specs import Discrete, Specs
from wmaudit.envs.games import GAMES
from wmaudit.envs.random_play import random_play
from wmaudit.runs import play
from wmaudit.runs.checkpoints import save_checkpoint
from wmaudit.runs.claims import claim_run
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.presets import run_name
from wmaudit.runs.progress import Progress
from wmaudit.training.agent import Agent
from wmaudit.training.programs import initial_state
from wmaudit.training.writer import checkpoint_parts, ledger_of

STEPS_LEFT = 200
_LONGEST_GAME = 500
_GAMES_AT_ONCE = 64


def atari_specs(config: RunConfig) -> Specs:
    action = Discrete(GAMES[config.game].num_actions)
    return Specs.of_frames(config.protocol.frame_size, action)


def stand_in(folder: Path, config: RunConfig, agent: Agent) -> Run:
    """All the stand-ins under `folder` share one recording."""
    steps, path = config.steps - STEPS_LEFT, folder / run_name(config)
    if (path / "checkpoints").exists():
        return open_run(path)
    recording = folder / f"play-{config.protocol.frame_size}-{steps}"
    if not recording.exists():
        _record(recording, config, steps)
    with claim_run(path, config, agent.specs) as run:
        play.save_ledger(path, ledger_of(run).extended_to(steps))
        for chunk in (recording / "replay").iterdir():
            (path / "replay" / chunk.name).hardlink_to(chunk)
        state = initial_state(agent, np.int32(config.seed))
        save_checkpoint(
            path, checkpoint_parts(state), Progress(step=steps, played=steps)
        )
    return open_run(path)


def _record(folder: Path, config: RunConfig, steps: int) -> None:
    """A few episodes at a time, so that this is not what sets the peak memory."""
    done = 0
    while done < steps:
        count = min(-(-(steps - done) // _LONGEST_GAME), _GAMES_AT_ONCE)
        for episode in random_play(
            Played(config.game), config.protocol, done, count, _LONGEST_GAME
        ):
            rows = episode.select(slice(steps - done))  # Only the last can be cut.
            play.save_play(folder, done, rows)
            done += len(rows.first)
