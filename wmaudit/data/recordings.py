"""Recorded episodes as one table of rows, and the batches that are drawn from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.config.protocol import ProtocolConfig
from wmaudit.data.episodes import Episode
from wmaudit.data.images import squared
from wmaudit.data.replay import Segments
from wmaudit.data.steps import Steps


class ActionRange(NamedTuple):
    """Of each number in a continuous action."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]

    def scaled(self, actions: NDArray) -> NDArray[np.float32]:
        """To [-1, 1], since a robot's units are anything."""
        radius = (self.high - self.low) / 2
        centred = np.asarray(actions, np.float32) - (self.low + radius)
        return centred / np.where(radius > 0, radius, 1)


def row_type(frame_size: int, action_shape: tuple[int, ...]) -> np.dtype:
    """The fields of `Steps` side by side, so that a window is one read from disk."""
    return np.dtype(
        [
            ("frame", "u1", (frame_size, frame_size, 3)),
            ("action", "<f4" if action_shape else "<i4", action_shape),
            ("reward", "<f4"),
            ("terminal", "?"),
            ("first", "?"),
        ]
    )


def to_rows(episode: Episode, protocol: ProtocolConfig) -> NDArray:
    """As a `Player` would have recorded it. A recording's end is no terminal state."""
    steps, kept = len(episode.actions), int(protocol.keep_final_frame)
    kind = row_type(protocol.frame_size, episode.actions.shape[1:])
    rows = np.zeros(steps + kept, kind)
    for row, frame in zip(rows["frame"], episode.frames, strict=False):
        row[:] = squared(frame, protocol.frame_size)
    rows["action"][:steps] = episode.actions
    if episode.rewards is not None:
        rows["reward"][kept:] = episode.rewards
    rows["first"][:1] = True
    return rows


def draw(
    rows: NDArray,
    action_range: ActionRange | None,
    rng: np.random.Generator,
    count: int,
    length: int,
) -> Segments:
    """Uniform windows, as a model takes them. Rows of a later episode are not `valid`.

    The table is a ring, so every row is drawn equally often however short it is.
    """
    index = (rng.integers(len(rows), size=(count, 1)) + np.arange(length)) % len(rows)
    batch = Steps(*(np.asarray(rows[name][index]) for name in Steps._fields))
    if action_range:
        batch = batch._replace(action=action_range.scaled(batch.action))
    return Segments(batch, batch.first.cumsum(1) == batch.first[:, :1])
