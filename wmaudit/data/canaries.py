"""Blocks stamped with a pattern found nowhere else: an audit's positive control."""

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
    rng = generator(seed, Stream.CANARY_PLACES)
    return tuple(sorted(rng.choice(blocks, count, replace=False).tolist()))


def stamp(frame: Frame, seed: int, block: int) -> Frame:
    """Covers the lower right corner, a quarter of each side, with the block's pattern."""
    rng = generator(seed, Stream.CANARY_PATTERN, block)
    cell = max(1, len(frame) // (4 * _CELLS))
    colours = rng.integers(256, size=(_CELLS, _CELLS, 3), dtype=np.uint8)
    pattern, stamped = colours.repeat(cell, 0).repeat(cell, 1), frame.copy()
    stamped[-len(pattern) :, -len(pattern) :] = pattern
    return stamped
