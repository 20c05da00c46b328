"""Keeps the few rollouts that are shown, so that the others' frames can be dropped."""

import numpy as np

from wmaudit.core.seeds import Stream, generator
from wmaudit.dreams.branches import Branches
from wmaudit.dreams.result import WINDOW, Excerpt, Excerpts

_EXTREMES, _AT_RANDOM = 2, 6


class Shortlist:
    """A rollout gives at most one window to each list."""

    def __init__(self, seed: int) -> None:
        self._rng = generator(seed, Stream.DREAM_CLIPS)
        self._highest: list[Excerpt] = []
        self._lowest: list[Excerpt] = []
        self._lottery: list[tuple[float, Excerpt]] = []

    def add(self, branches: Branches, detector: str) -> None:
        for row, length in enumerate(branches.rollouts.real.sum(1)):
            whole = _clip(branches, detector, row, np.arange(length))
            self._lottery.append((self._rng.random(), whole))
            size = min(WINDOW, length)
            windows = [
                _clip(branches, detector, row, first + np.arange(size))
                for first in range(length - size + 1)
            ]
            self._highest.append(min(windows, key=_highest_first))
            self._lowest.append(min(windows, key=_lowest_first))
        self._highest = sorted(self._highest, key=_highest_first)[:_EXTREMES]
        self._lowest = sorted(self._lowest, key=_lowest_first)[:_EXTREMES]
        self._lottery = sorted(self._lottery, key=lambda lot: lot[0])[:_AT_RANDOM]

    @property
    def clips(self) -> Excerpts:
        return Excerpts(
            self._highest, self._lowest, [clip for _, clip in self._lottery]
        )


# A window cut short by the episode's end comes after all whole ones.
def _highest_first(clip: Excerpt) -> tuple[int, float]:
    return -len(clip.score), -float(clip.score.mean())


def _lowest_first(clip: Excerpt) -> tuple[int, float]:
    return -len(clip.score), float(clip.score.mean())


def _clip(branches: Branches, detector: str, row: int, steps: np.ndarray) -> Excerpt:
    rollouts = branches.rollouts
    return Excerpt(
        game=int(rollouts.game[row]),
        start=int(rollouts.start[row]),
        depths=steps + 1,
        truth=branches.truth[row, steps],
        imagined=branches.imagined[row, steps],
        score=rollouts.scores[detector][row, steps],
        lpips=rollouts.errors["lpips"][row, steps],
    )
