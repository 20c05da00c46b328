"""What a `Player` needs of a game."""

from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np

from wmaudit.core.specs import Observation, Specs


class Outcome(NamedTuple):
    observation: Observation
    reward: float
    over: bool  # The game ended by its own rules.
    cut_off: bool = False  # It ran into the time limit.
    life_lost: bool = False


class Game(Protocol):
    """Deterministic, given what `save` returned, the reset's generator and the actions."""

    specs: Specs

    def reset(self, rng: np.random.Generator) -> Observation: ...

    def step(self, action: int) -> Outcome: ...

    def save(self) -> bytes:
        """Whatever the next `reset` depends on."""

    def restore(self, saved: bytes) -> None: ...

    def detour(self) -> AbstractContextManager[None]:
        """Undoes the steps taken inside it. For mid-game, after at least one step."""
