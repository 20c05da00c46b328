"""The headline scores on parts of a run: its canaries, and its blocks by age."""

import itertools
from collections.abc import Sequence

import numpy as np

from wmaudit.audit.attacks.columns import Column, Columns, headlines
from wmaudit.audit.inference.figures import figures
from wmaudit.audit.inference.judgement import in_joint_test
from wmaudit.audit.inference.units import Units
from wmaudit.audit.result import AgeGroup, Canaries, Figures, WindowInfo

_AGE_GROUPS = 4
_FEWEST = 5  # On the smaller side of an age group, on average.


def canaries(
    scores: Columns, windows: Sequence[WindowInfo], seed: int
) -> Canaries | None:
    """The joint test again, on the stamped blocks alone."""
    units = Units.of(windows, [window.canary for window in windows])
    if not len(units.member):
        return None
    test = in_joint_test(scores, units, seed)
    return Canaries(
        members=units.members,
        non_members=units.non_members,
        p_value=test.p_value,
        attacks=headline_figures(scores, units, seed, test.adjusted),
    )


def by_age(
    scores: Columns, windows: Sequence[WindowInfo], seed: int
) -> tuple[AgeGroup, ...]:
    """Up to four groups of equal size, oldest first; none if data allows only one."""
    dated = [window.age is not None and not window.canary for window in windows]
    count = min(_AGE_GROUPS, Units.of(windows, dated).fewest // _FEWEST)
    if count < 2:
        return ()
    blocks = np.unique([window.unit for window in itertools.compress(windows, dated)])
    groups = []
    for part in np.array_split(blocks, count):
        chosen = np.isin([window.unit for window in windows], part).tolist()
        units = Units.of(windows, chosen)
        ages = [w.age or 0 for w in itertools.compress(windows, chosen)]
        groups.append(
            AgeGroup(
                youngest=min(ages),
                oldest=max(ages),
                members=units.members,
                non_members=units.non_members,
                attacks=headline_figures(scores, units, seed, {}),
            )
        )
    return tuple(groups)


def headline_figures(
    scores: Columns, units: Units, seed: int, adjusted: dict[Column, float]
) -> dict[str, Figures]:
    return {
        column.attack: figures(*units.sides(scores[column]), seed, adjusted.get(column))
        for column in headlines(scores)
    }
