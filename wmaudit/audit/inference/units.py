"""From windows to the units that a test permutes: blocks, episodes or groups."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from wmaudit.audit.result import WindowInfo
from wmaudit.stats.permutation import Labels


@dataclasses.dataclass(frozen=True)
class Units:
    labels: Labels
    _holds: sparse.csr_array  # [U, W]: one where a unit holds a window.

    @classmethod
    def of(cls, windows: Sequence[WindowInfo], chosen: Sequence[bool]) -> "Units":
        """The units of the `chosen` ones among `windows`."""
        return cls._from([(w.unit, w.member, w.stratum) for w in windows], chosen)

    @classmethod
    def tested(cls, windows: Sequence[WindowInfo]) -> "Units":
        """Those that the verdict is about."""
        return cls.of(windows, [w.tested and not w.canary for w in windows])

    @classmethod
    def of_groups(cls, windows: Sequence[WindowInfo]) -> "Units":
        """Groups, by their unseen episodes. A member is one that training knew."""
        rows = [(*(w.group or (0, False)), 0) for w in windows]
        return cls._from(rows, [w.group is not None for w in windows])

    @classmethod
    def _from(cls, table: Sequence[tuple[int, ...]], chosen: Sequence[bool]) -> "Units":
        rows = np.flatnonzero(chosen)
        ids, member, stratum = np.array(table)[rows].T
        _, firsts, owners = np.unique(ids, return_index=True, return_inverse=True)
        holds = sparse.csr_array(
            (np.ones(len(rows)), (owners, rows)), shape=(len(firsts), len(table))
        )
        strata = np.unique(stratum[firsts], return_inverse=True)[1]
        return cls(Labels(member[firsts].astype(bool), strata), holds)

    @property
    def member(self) -> NDArray[np.bool_]:
        return self.labels.member

    @property
    def members(self) -> int:
        return int(self.member.sum())

    @property
    def non_members(self) -> int:
        return len(self.member) - self.members

    @property
    def fewest(self) -> int:
        """The size of the smaller side."""
        return min(self.members, self.non_members)

    @property
    def rows(self) -> list[NDArray[np.intp]]:
        """Each unit's windows."""
        return np.split(self._holds.indices, self._holds.indptr[1:-1])

    def means(self, values: NDArray) -> NDArray[np.float64]:
        """`[W]` or `[W, D]` values give `[U]` or `[U, D]` means. NaN is no value."""
        scored = ~np.isnan(values)
        return self._holds @ np.where(scored, values, 0) / (self._holds @ scored)

    def sides(self, values: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The members' means and the non-members'."""
        means = self.means(values)
        return means[self.member], means[~self.member]

    def minima(self, values: NDArray) -> NDArray[np.float64]:
        return np.minimum.reduceat(values[self._holds.indices], self._holds.indptr[:-1])

    def lowest(self, values: NDArray) -> NDArray[np.float64]:
        """What each unit's lowest would be, on average, among equally many windows.

        A longer unit has more chances of a low score. So all are given the number of
        windows that nine in ten of them have, drawn at random from their own.
        """
        drawn = int(np.quantile(np.diff(self._holds.indptr), 0.1, method="lower"))
        each = (np.sort(values[rows]) for rows in self.rows)
        # From the least, so that equal windows give exactly their own value.
        return np.array([x[0] + (x - x[0]) @ _chances(len(x), drawn) for x in each])


@functools.cache
def _chances(count: int, drawn: int) -> NDArray[np.float64]:
    """That each of `count` sorted values is the lowest of so many drawn."""
    drawn = min(drawn, count)
    return stats.nhypergeom.pmf(np.arange(count), count, count - drawn, 1)
