"""Where a run's data comes from."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Played:
    """The agent's own play: of the Gymnasium `env` if there is one, else of Atari."""

    game: str
    env: str = ""


@dataclasses.dataclass(frozen=True)
class Converted(Played):
    """Trained by the authors' code. Its game can be played, and it trains no further."""


@dataclasses.dataclass(frozen=True)
class Recorded:
    folder: str


Source = Played | Recorded
