"""Recorded episodes as one table of rows, and the batches that are drawn from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.specs import FRAME, ActionSpec, Specs
from wmaudit.data.episodes import Episode
from wmaudit.data.replay import Segments
from wmaudit.data.steps import Steps, layout


class Dataset(NamedTuple):
    rows: Steps  # Views of a file, with the actions in the recordings' own units.
    action: ActionSpec


def row_type(specs: Specs) -> np.dtype:
    """The columns of `Steps` side by side, so that a window is one read from disk."""
    return np.dtype(
        [
            (name, np.dtype(dtype).newbyteorder("<"), shape)
            for name, (dtype, shape) in layout(specs).items()
        ]
    )


def to_rows(episode: Episode, specs: Specs, keep_final_frame: bool) -> NDArray:
    """`[cameras, rows]`: what each camera saw, as a `Player` would have recorded it.

    A recording's end is no terminal state.
    """
    steps = len(episode.actions)
    rows = np.zeros((len(episode.cameras), steps + keep_final_frame), row_type(specs))
    for view, frames in zip(rows[FRAME], episode.cameras.values(), strict=True):
        view[:] = frames[: len(view)]
    rows["action"][:, :steps] = episode.actions
    if episode.rewards is not None:
        rows["reward"][:, :steps] = episode.rewards
    rows["first"][:, :1] = True
    return rows


def draw(table: Dataset, rng: np.random.Generator, count: int, length: int) -> Segments:
    """Uniform windows, as a model takes them. Rows of a later episode are not `valid`.

    The table is a ring, so every row is drawn equally often however short it is.
    """
    size = len(table.rows.first)
    index = (rng.integers(size, size=(count, 1)) + np.arange(length)) % size
    batch = table.rows.select(index)
    batch = batch._replace(action=table.action.scaled(batch.action))
    return Segments(batch, batch.first.cumsum(1) == batch.first[:, :1])
