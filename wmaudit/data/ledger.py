"""Which steps training may see.

Play is cut into blocks. A block waits until it is complete; then a seeded coin, which
never sees its content, withholds it or makes it a member.
"""

import dataclasses
import itertools

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.seeds import Stream, generator

BLOCK_STEPS = 128
MIN_UNITS = 10  # Blocks or episodes on each side, for an audit's verdict.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Ledger:
    """The fate of every complete block so far. Block b is steps [128 b, 128 b + 128)."""

    seed: int
    holdout: float
    canaries: tuple[int, ...] = ()  # Blocks to stamp; their coin is a fair one.
    withheld: tuple[bool, ...] = ()  # One for each complete block.

    def extended_to(self, steps: int) -> "Ledger":
        """Throws the coin for every block that is complete after `steps` steps."""
        new = range(len(self.withheld), steps // BLOCK_STEPS)
        return dataclasses.replace(
            self, withheld=self.withheld + tuple(map(self.coin, new))
        )

    def steps_until(self, members: int) -> int:
        """How many steps are played before this many members, at most a block, are in."""
        if not self.holdout:
            return members
        block = next(block for block in itertools.count() if not self.coin(block))
        return (block + 1) * BLOCK_STEPS

    def coin(self, block: int) -> bool:
        """Whether a block is withheld. Recordings throw it for each distinct episode."""
        chance = 0.5 if block in self.canaries else self.holdout
        return bool(generator(self.seed, Stream.COIN, block).random() < chance)

    def members(self, steps: int) -> NDArray[np.bool_]:
        """Marks which of the first `steps` steps training may see.

        With no holdout that is all of them, with no wait for a block to complete.
        """
        mask = np.full(steps, self.holdout == 0)
        decided = np.repeat(np.logical_not(self.withheld), BLOCK_STEPS)[:steps]
        mask[: len(decided)] = decided
        return mask
