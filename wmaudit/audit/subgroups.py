"""The headline scores on parts of a run: its canaries, and its blocks by age."""

from collections.abc import Sequence

import numpy as np

from wmaudit.audit import statistics
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.judgement import in_joint_test
from wmaudit.audit.result import ATTACKS, AgeGroup, Canaries, Figures, WindowInfo
from wmaudit.audit.units import Units

_AGE_GROUPS = 4
_FEWEST = 5  # On the smaller side of an age group, on average.


def canaries(
    scores: Columns, windows: Sequence[WindowInfo], seed: int
) -> Canaries | None:
    """The joint test again, on the stamped blocks alone."""
    units = Units.of(windows, [window.canary for window in windows])
    if not len(units.member):
        return None
    adjusted, _ = in_joint_test(scores, units, seed)
    return Canaries(
        members=units.members,
        non_members=units.non_members,
        p_value=min(adjusted.values(), default=None),
        attacks=_headlines(scores, units, seed, adjusted),
    )


def by_age(
    scores: Columns, windows: Sequence[WindowInfo], seed: int
) -> tuple[AgeGroup, ...]:
    """Up to four groups of equal size, oldest first; none if data allows only one."""
    dated = [window.age is not None and not window.canary for window in windows]
    count = min(_AGE_GROUPS, Units.of(windows, dated).fewest // _FEWEST)
    if count < 2:
        return ()
    ages = np.array([window.age for window in windows])
    groups = []
    for part in np.array_split(np.sort(ages[dated])[::-1], count):
        units = Units.of(windows, np.isin(ages, part).tolist())
        groups.append(
            AgeGroup(
                youngest=int(part.min()),
                oldest=int(part.max()),
                members=units.members,
                non_members=units.non_members,
                attacks=_headlines(scores, units, seed, {}),
            )
        )
    return tuple(groups)


def _headlines(
    scores: Columns, units: Units, seed: int, adjusted: dict[Column, float]
) -> dict[str, Figures]:
    return {
        column.attack: statistics.figures(
            *units.sides(scores[column]), seed, adjusted.get(column)
        )
        for column in map(Column, ATTACKS)
        if column in scores
    }
