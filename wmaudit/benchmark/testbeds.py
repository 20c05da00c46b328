"""Small models that leak, each trained in minutes on a CPU, to try attacks on.

Their data and settings are frozen: docs/attacks.md has figures for them.
"""

import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit import api
from wmaudit.audit.result import Figures
from wmaudit.core import files
from wmaudit.core.progress import Reporter
from wmaudit.core.settings import Value
from wmaudit.core.sources import Played
from wmaudit.data import scenes
from wmaudit.envs.protocol import ProtocolConfig
from wmaudit.envs.random_play import random_play
from wmaudit.runs.folder import Run

_SIDE, _LENGTH = 32, 50
_OPERATORS, _EPISODES_EACH = 12, 15
_OPENING, _LONGEST_GAME = 70, 300

# Each episode's name, its frames, and the action after each but the last.
Episodes = Iterator[tuple[str, NDArray[np.uint8], NDArray]]


class Testbed(NamedTuple):
    episodes: Callable[[], Episodes] | None  # None if the user brings them.
    settings: Mapping[str, Value]  # Of `wmaudit train`.


def _scenes() -> Episodes:
    rng = np.random.default_rng(0)
    for number in range(_OPERATORS):
        who = scenes.operator(0, number)
        for take in range(_EPISODES_EACH):
            name = f"operator_{number:02}/episode_{take}"
            yield name, *scenes.episode(who, rng, _LENGTH, _SIDE)


def _atari(game: str, count: int) -> Episodes:
    """One stretch of each random game, past the opening that all of them share."""
    rng, protocol = np.random.default_rng(0), ProtocolConfig(frame_size=_SIDE)
    played = random_play(Played(game), protocol, 0, count, _LONGEST_GAME)
    for number, steps in enumerate(played):
        start = int(rng.integers(_OPENING, len(steps.first) - _LENGTH))
        kept = steps.select(slice(start, start + _LENGTH))
        yield f"game_{number:03}", kept.frame, kept.action[:-1]


_SHARED: dict[str, Value] = {
    "preset": "demo",
    "holdout": 0.5,
    "lp": False,
    "protocol.frame_size": _SIDE,
    "model.update_every": 1,
}
# At their published weights, the KL terms keep so small a model from learning sprites.
_SPRITES = _SHARED | {
    "model.free_nats": 0.1,
    "model.dynamics_weight": 0.2,
    "model.representation_weight": 0.02,
}
TESTBEDS = {
    "scenes": Testbed(_scenes, _SHARED | {"steps": 1400}),
    "seaquest": Testbed(
        functools.partial(_atari, "seaquest", 160),
        _SPRITES | {"agent": "storm", "model.dropout": 0.0, "steps": 6000},
    ),
    "pusht": Testbed(None, _SHARED | {"steps": 3000}),
    "pacman": Testbed(
        functools.partial(_atari, "ms_pacman", 100), _SPRITES | {"steps": 4000}
    ),
}


def train(
    name: str, seed: int, folder: Path, data: Path | None, progress: Reporter
) -> Run:
    """Makes its episodes in `folder`, unless they are there or given as `data`."""
    episodes, settings = TESTBEDS[name]
    data = data or folder / f"{name}-data"
    if episodes and not data.exists():
        with files.writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                _record(episodes(), Path(scratch, "new"))
                Path(scratch, "new").rename(data)
    given: dict[str, Any] = {**settings, "data": data, "seed": seed}
    with progress("training", given["steps"]) as advance:

        def should_stop() -> bool:
            advance()
            return False

        return api.train(
            folder / f"{name}-seed{seed}", should_stop=should_stop, **given
        )


def _record(episodes: Episodes, folder: Path) -> None:
    for name, frames, actions in episodes:
        with files.replacing(folder / f"{name}.npz") as file:
            np.savez_compressed(file, frames=frames, actions=actions)


def compare(run: Run, others: Sequence[Run], progress: Reporter) -> dict[str, Figures]:
    """Each raw attack, then `best` alone, and with any `others` as its references."""
    alone = api.audit_run(run, progress=progress)
    found = {name: score.figures for name, score in alone.attacks.items()}
    found["best"] = alone.best.figures
    if others:
        # `best` takes nothing from the two attacks that cost the most.
        helped = api.audit_run(
            run, attacks=["loss", "latent"], references=others, progress=progress
        )
        found["best, with references"] = helped.best.figures
    return found
