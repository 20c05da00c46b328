"""From windows to the units that are independent of each other: blocks or episodes."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wmaudit.audit.result import WindowInfo


@dataclasses.dataclass(frozen=True)
class Units:
    member: NDArray[np.bool_]  # [U]
    _holds: sparse.csr_array  # [U, W]: one where a unit holds a window.

    @classmethod
    def of(cls, windows: Sequence[WindowInfo], chosen: Sequence[bool]) -> "Units":
        """The units of the `chosen` ones among `windows`."""
        rows = np.flatnonzero(chosen)
        ids = np.array([window.unit for window in windows])[rows]
        member = np.array([window.member for window in windows])[rows]
        _, firsts, owners = np.unique(ids, return_index=True, return_inverse=True)
        holds = sparse.csr_array(
            (np.ones(len(rows)), (owners, rows)), shape=(len(firsts), len(windows))
        )
        return cls(member[firsts], holds)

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

    def means(self, values: NDArray) -> NDArray[np.float64]:
        """`[W]` or `[W, D]` values give `[U]` or `[U, D]` means."""
        return ((self._holds @ values).T / self._holds.sum(1)).T

    def sides(self, values: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The members' means and the non-members'."""
        means = self.means(values)
        return means[self.member], means[~self.member]
