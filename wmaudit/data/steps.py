"""The rows that play is recorded in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Steps(NamedTuple):
    """One row or an array of them, on the host or on a device.

    `action` is the one chosen after seeing `frame`. Where the protocol keeps a game's
    final frame, `reward` and `terminal` arrived with `frame`; otherwise `action`
    caused them.
    """

    frame: Any  # uint8 [..., height, width, 3]
    action: Any  # int32
    reward: Any  # float32
    terminal: Any  # bool
    first: Any  # bool: `frame` opens an episode.

    def select(self, index: Any) -> "Steps":
        return Steps(*(column[index] for column in self))


def stack(rows: Sequence[Steps]) -> Steps:
    return Steps(*(np.stack(column) for column in zip(*rows, strict=True)))


def blank(length: int, frame_size: int, xp: Any = np) -> Steps:
    """Rows of zeros, as arrays of the library `xp`."""
    return Steps(
        frame=xp.zeros((length, frame_size, frame_size, 3), np.uint8),
        action=xp.zeros(length, np.int32),
        reward=xp.zeros(length, np.float32),
        terminal=xp.zeros(length, bool),
        first=xp.zeros(length, bool),
    )
