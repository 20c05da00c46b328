"""What the trials are made of: real Atari frames and drawn robot scenes."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.seeds import Stream
from wmaudit.data import scenes
from wmaudit.data.episodes import Episode
from wmaudit.data.steps import Steps, stack
from wmaudit.envs.atari import Atari
from wmaudit.envs.player import Player
from wmaudit.envs.protocol import ProtocolConfig

RECORDINGS, LENGTH = 5, 140  # Of each operator; three windows cover one.
_PAUSE = 60  # Steps of play before each of an Atari operator's recordings.
_CHANGE = 0.3  # The chance that a habitual player picks a new action.


@dataclasses.dataclass(frozen=True)
class Play:
    """The first half is a habitual player's, who stands in for an agent; then random."""

    steps: Steps
    num_actions: int

    @property
    def frames(self) -> NDArray[np.uint8]:
        return self.steps.frame

    def halves(self) -> tuple[Steps, Steps]:
        half = len(self.frames) // 2
        return self.steps.select(slice(half)), self.steps.select(slice(half, None))


@dataclasses.dataclass(frozen=True, eq=False)
class Footage:
    """Several operators' recordings, end to end in one array."""

    frames: NDArray[np.uint8]  # [operators × RECORDINGS × LENGTH, height, width, 3]
    actions: NDArray  # As many.
    num_actions: int
    action_range: NDArray | None = None

    def __len__(self) -> int:
        return len(self.frames) // LENGTH

    def episode(
        self, name: str, recording: int, start: int = 0, stop: int = LENGTH
    ) -> Episode:
        rows = slice(recording * LENGTH + start, recording * LENGTH + stop)
        return Episode(name, {"": self.frames[rows]}, self.actions[rows][:-1])


def play(game: str, side: int, steps: int, seed: int) -> Play:
    protocol = ProtocolConfig(frame_size=side)
    emulator, rng = Atari(game, protocol), np.random.default_rng(seed)
    count = emulator.specs.action.size
    policies = {
        Stream.TRAINING_GAME: _habit(count, steps, rng),
        Stream.RANDOM_PLAY: rng.integers(count, size=steps),
    }
    rows = []
    for stream, actions in policies.items():
        player = Player(emulator, protocol, seed, stream)
        rows += [player.step(int(action))[0] for action in actions]
    return Play(stack(rows), count)


def atari_recordings(game: str, side: int, operators: int, seed: int) -> Footage:
    """An operator is a player with habits of their own, recorded now and then."""
    protocol = ProtocolConfig(frame_size=side)
    emulator, rng = Atari(game, protocol), np.random.default_rng(seed)
    rows, period = [], _PAUSE + LENGTH
    for number in range(operators):
        player = Player(emulator, protocol, seed, Stream.TRAINING_GAME, number)
        actions = _habit(emulator.specs.action.size, RECORDINGS * period, rng)
        played = [player.step(int(action))[0] for action in actions]
        rows += [row for step, row in enumerate(played) if step % period >= _PAUSE]
    steps = stack(rows)
    return Footage(steps.frame, steps.action, emulator.specs.action.size)


def robot_recordings(side: int, operators: int, seed: int) -> Footage:
    rng = np.random.default_rng(seed)
    drawn = [
        scenes.episode(scenes.operator(seed, number), rng, LENGTH + 1, side)
        for number in range(operators)
        for _ in range(RECORDINGS)
    ]
    actions = np.concatenate([actions for _, actions in drawn])
    frames = np.concatenate([frames[:-1] for frames, _ in drawn])
    return Footage(frames, actions, actions.shape[1], scenes.ACTIONS.bounds)


def _habit(count: int, steps: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Favours some actions, and holds them."""
    favoured = rng.choice(count, steps, p=rng.dirichlet(np.full(count, 3.0)))
    picked_at = np.maximum.accumulate(np.arange(steps) * (rng.random(steps) < _CHANGE))
    return favoured[picked_at]
