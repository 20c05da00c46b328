"""Permutation tests over units, where a lower score means "member".

Labels are shuffled only within a stratum: the units that were dealt out together.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.stats.estimates import LEVEL

PERMUTATIONS = 9_999
# How the joint test shares its level: members lower, members higher, and the tail.
SHARES = (0.72, 0.2, 0.08)
_LOW_AND_TAIL = (0.8, 0.2)
_CELLS = 2**21  # Of one batch of permutations.
_DIGITS = 9  # Equal statistics may differ beyond these after rounding.


class Labels(NamedTuple):
    member: NDArray[np.bool_]  # [U]
    stratum: NDArray[np.integer]  # [U], numbered from 0 with no gaps.

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.stratum)

    @property
    def members(self) -> NDArray[np.intp]:
        return np.bincount(self.stratum[self.member], minlength=len(self.sizes))

    @property
    def arrangements(self) -> int:
        """In how many ways the labels could have fallen."""
        return math.prod(map(math.comb, self.sizes.tolist(), self.members.tolist()))

    @property
    def efficiency(self) -> float:
        """The share of the units' information that is left within strata."""
        within = self.members * (1 - self.members / self.sizes)
        return float(within.sum() / (self.member.sum() * (1 - self.member.mean())))

    def centred(self, values: NDArray) -> NDArray[np.float64]:
        """`[U, ...]` values less their stratum's mean."""
        totals = np.zeros((len(self.sizes), *values.shape[1:]))
        np.add.at(totals, self.stratum, values)
        return values - (totals.T / self.sizes).T[self.stratum]

    def shuffles(self, seed: int) -> Iterator[NDArray[np.bool_]]:
        """Yields the labels as they are and then PERMUTATIONS shuffles, in batches."""
        yield self.member[None]
        rng = np.random.default_rng(seed)
        strata = [np.flatnonzero(self.stratum == s) for s in range(len(self.sizes))]
        batch = max(1, _CELLS // len(self.member))
        for done in range(0, PERMUTATIONS, batch):
            rows = np.tile(self.member, (min(batch, PERMUTATIONS - done), 1))
            for units in strata:
                rows[:, units] = rng.permuted(rows[:, units], axis=1)
            yield rows


class JointTest(NamedTuple):
    """Each p-value allows for every score and for all three statistics."""

    lower: NDArray[np.float64]  # For each of `scores`.
    higher: NDArray[np.float64]
    tail: NDArray[np.float64]  # For each of `extremes`.
    critical: float  # The standardised rank sum that one score must exceed.


def joint_test(
    scores: NDArray, extremes: NDArray, labels: Labels, seed: int
) -> JointTest:
    """Tests `[U, C]` scores in both directions, and the low tail of `[U, E]` extremes.

    A score's statistic is the members' standardised rank sum. An extreme's is the
    number of members below every non-member (a precedence test).
    """
    weights = rank_weights(scores, labels)
    beneath = (stats.rankdata(extremes, "min", axis=0) - 1).astype(np.int32)
    sums, counts = [], []
    for rows in labels.shuffles(seed):
        sums.append(rows @ weights)
        counts.append(_precedence(rows, beneath))
    z = np.concatenate(sums)
    test = Combination([z, -z, np.concatenate(counts)], SHARES)
    lower, higher, tail = test.observed()
    return JointTest(lower, higher, tail, test.critical(0))


def rank_sum_test(scores: NDArray, labels: Labels, seed: int) -> NDArray[np.float64]:
    """The adjusted p-value that members are lower, for each of `[U, C]` scores."""
    weights = rank_weights(scores, labels)
    sums = np.concatenate([rows @ weights for rows in labels.shuffles(seed)])
    return Combination([sums], [1]).observed()[0]


def low_or_tail_test(scores: NDArray, labels: Labels, seed: int) -> float:
    """One p-value that members' `[U]` scores are lower, or that many are the lowest."""
    weights = rank_weights(scores[:, None], labels)
    beneath = (stats.rankdata(scores[:, None], "min", axis=0) - 1).astype(np.int32)
    found = [
        (rows @ weights, _precedence(rows, beneath)) for rows in labels.shuffles(seed)
    ]
    families = [np.concatenate(each) for each in zip(*found, strict=True)]
    return float(np.min(Combination(families, _LOW_AND_TAIL).observed()))


def rank_weights(scores: NDArray, labels: Labels) -> NDArray[np.float64]:
    """Summed over members, these have mean 0 and variance 1 under permutation."""
    centred = -labels.centred(stats.rankdata(scores, axis=0))
    sizes, members = labels.sizes, labels.members
    share = members * (sizes - members) / np.maximum(sizes * (sizes - 1), 1)
    spread = np.sqrt(share[labels.stratum] @ centred**2)
    return centred / np.where(spread > 0, spread, np.inf)


def _precedence(rows: NDArray[np.bool_], beneath: NDArray[np.int32]) -> NDArray:
    lifted = rows * np.int32(len(beneath))
    counts = [(lifted + column).min(1) for column in beneath.T]
    return np.reshape(counts, (len(counts), len(rows))).T.astype(float)


class Combination:
    """One test from several families of statistics, each with a share of the level.

    Within a family the statistic is the largest (max-T), and across families the least
    p-value over its share (min-P). Both are Westfall and Young's, and both are referred
    to the same permutations, so the whole is exact.
    """

    def __init__(self, families: Sequence[NDArray], shares: Sequence[float]) -> None:
        """Each family is `[1 + permutations, C]`, with the true labels' row first."""
        self._first = [each[0].round(_DIGITS) for each in families]
        largest = [each.max(1, initial=-np.inf).round(_DIGITS) for each in families]
        self._nulls, self._shares = [np.sort(each) for each in largest], shares
        weighted = [self._weighted(*each) for each in enumerate(largest)]
        self._least = np.sort(np.min(weighted, axis=0))

    def observed(self) -> list[NDArray[np.float64]]:
        """The adjusted p-value of each statistic, by family."""
        return [self._adjusted(*each) for each in enumerate(self._first)]

    def critical(self, family: int) -> float:
        """The largest value of this family that is not significant."""
        null = self._nulls[family]
        return float(null[self._adjusted(family, null) >= LEVEL].max())

    def _adjusted(self, family: int, values: NDArray) -> NDArray[np.float64]:
        reached = np.searchsorted(self._least, self._weighted(family, values), "right")
        return reached / len(self._least)

    def _weighted(self, family: int, values: NDArray) -> NDArray[np.float64]:
        null = self._nulls[family]
        return (len(null) - np.searchsorted(null, values)) / self._shares[family]
