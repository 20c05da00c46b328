"""Units stamped with a pattern found nowhere else: an audit's positive control."""

from collections.abc import Sequence

import numpy as np

from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream, generator
from wmaudit.data.images import Frame
from wmaudit.data.ledger import BLOCK_STEPS

_CELLS = 4  # A pattern is 4 × 4 cells of random colour.


def choose_canaries(seed: int, count: int, steps: int) -> tuple[int, ...]:
    blocks = steps // BLOCK_STEPS
    if count > blocks:
        raise UserError(
            f"{steps:,} steps make {blocks} blocks, too few for {count} canaries. "
            "Lower --canaries or raise --steps."
        )
    return _some(seed, count, range(blocks))


def choose_episodes(seed: int, count: int, units: Sequence[int]) -> tuple[int, ...]:
    if count > len(units):
        raise UserError(
            f"There are {len(units):,} distinct episodes, too few for {count} canaries. "
            "Lower --canaries."
        )
    return _some(seed, count, units)


def _some(seed: int, count: int, units: Sequence[int]) -> tuple[int, ...]:
    rng = generator(seed, Stream.CANARY_PLACES)
    return tuple(sorted(rng.choice(units, count, replace=False).tolist()))


def stamp(frames: Frame, seed: int, unit: int) -> Frame:
    """Covers each lower right corner, a quarter of a side, with the unit's pattern."""
    rng = generator(seed, Stream.CANARY_PATTERN, unit)
    cell = max(1, frames.shape[-3] // (4 * _CELLS))
    colours = rng.integers(256, size=(_CELLS, _CELLS, 3), dtype=np.uint8)
    pattern, stamped = colours.repeat(cell, 0).repeat(cell, 1), frames.copy()
    stamped[..., -len(pattern) :, -len(pattern) :, :] = pattern
    return stamped
