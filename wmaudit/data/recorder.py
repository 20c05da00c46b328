"""The gate between play and training: only what the ledger admits gets through."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.data.canaries import stamp
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.rewards import Result, Timing, as_caused
from wmaudit.data.steps import Steps, stack

_RESUMED_AT_ONCE = 4096


class Admitted(NamedTuple):
    """Consecutive rows as training may see them: nothing is left of a withheld row."""

    rows: Steps
    # Members in a row up to and including each; 0 if withheld.
    streak: NDArray[np.int32]


class Recorder:
    """Holds rows until their block's fate is known, and until they are on disk."""

    def __init__(self, ledger: Ledger, timing: Timing = as_caused) -> None:
        self.ledger, self.steps = ledger, 0
        self._timing, self._before = timing, Result()
        self.unsaved: list[Steps] = []
        self._batch = BLOCK_STEPS if ledger.holdout else 1
        self._waiting: list[Steps] = []
        self._streak = 0

    def resume(self, played: Steps) -> Iterator[Admitted]:
        """Takes up after these stored rows, and yields them as they were admitted."""
        self.steps = len(played.first)
        decided = self.steps - self.steps % self._batch
        members = self.ledger.members(decided)
        # The last piece has the size of those to come, so play waits for no compile.
        last = max(0, decided - self._batch)
        edges = sorted({*range(0, last, _RESUMED_AT_ONCE), last, decided})
        for part in itertools.starmap(slice, itertools.pairwise(edges)):
            yield self._admit(played.select(part), members[part])
        rest = played.select(np.arange(decided, self.steps))
        self._waiting = [rest.select(index) for index in range(len(rest.first))]

    def record(self, row: Steps) -> Admitted | None:
        """The rows that end with this one, if their fate has just been decided."""
        block = self.steps // BLOCK_STEPS
        if block in self.ledger.canaries:
            row = row.with_frame(stamp(row.frame, self.ledger.seed, block))
        self.unsaved.append(row)
        self._waiting.append(row)
        self.steps += 1
        if self.steps % BLOCK_STEPS == 0:
            self.ledger = self.ledger.extended_to(self.steps)
        if len(self._waiting) < self._batch:
            return None
        rows, self._waiting = stack(self._waiting), []
        member = not (self.ledger.holdout and self.ledger.withheld[block])
        return self._admit(rows, np.full(self._batch, member))

    def _admit(self, rows: Steps, member: NDArray[np.bool_]) -> Admitted:
        index = np.arange(len(member))
        last_gap = np.maximum.accumulate(np.where(member, -1 - self._streak, index))
        streak = (index - last_gap).astype(np.int32)
        self._streak = int(streak[-1])
        kept = rows.map(np.copy)
        for column in kept.columns.values():
            column[~member] = 0
        # Only now, so that not even a withheld row's reward moves into a member's.
        timed = self._timing(kept, self._before)
        self._before = Result(kept.reward[-1], kept.terminal[-1])
        return Admitted(timed, streak)
