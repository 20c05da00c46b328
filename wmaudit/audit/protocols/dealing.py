"""Works out how someone dealt their episodes to two sides, so that the test can too.

Whatever went to one side together is one unit. A folder that is on both sides was
dealt out by itself, so its episodes are compared only with each other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.permutation import Labels
from wmaudit.config.run import GROUPINGS
from wmaudit.data import groups, pieces
from wmaudit.errors import UserError

# Pieces count as dealt singly only if chance would part them as seldom at least this
# often. To keep them together wrongly costs only power, so it is no usual level.
_SINGLY = 0.2


class Dealing(NamedTuple):
    """Each list has an entry for each episode."""

    units: list[int]
    strata: list[int]  # 0, unless its folder is on both sides.
    folders: list[int | None]
    frames: list[int]  # In its whole group, copies aside.
    grouped: bool  # Whether some unit holds several distinct episodes.
    notes: list[str]


def infer(
    names: Sequence[str],
    outlines: Sequence[pieces.Outline],
    member: NDArray[np.bool_],
    group_by: str,
) -> Dealing:
    if group_by not in GROUPINGS:
        raise UserError(f"group_by is {' or '.join(GROUPINGS)}, not {group_by!r}.")
    count, sides = len(names), member.tolist()
    copies = groups.alike(zip(sides, (each.content for each in outlines), strict=True))
    folders: list[str | None] = [None] * count
    links = []
    if group_by == "folder":
        folders = groups.folders(names)
        links = groups.respecting(folders, _links(names, outlines, member))
    inside, outside = (
        {f for f, side in zip(folders, sides, strict=True) if f and side == wanted}
        for wanted in (True, False)
    )
    shared = inside & outside
    numbers = {name: n for n, name in enumerate(sorted(inside | outside), start=1)}
    whole = groups.alike(None if folder in shared else folder for folder in folders)
    units = groups.connected(count, copies + whole + _dealt_together(links, member))
    collected = groups.connected(count, copies + groups.alike(folders) + links)
    distinct = sorted({first for first, _ in copies})
    lengths = [len(outlines[n].frames) for n in distinct]
    grouped = len(set(units)) < len(distinct)

    notes = []
    if grouped:
        notes.append(
            f"The {len(distinct):,} distinct episodes are tested as {len(set(units)):,} "
            "groups: those of one subfolder, and the pieces of one recording, went to "
            "their side together."
        )
    if shared:
        notes.append(
            f"{len(shared):,} subfolder names are on both sides. Each is taken as one "
            "group, whose members are compared with its own non-members. Rename them if "
            "they are different groups."
        )
    return Dealing(
        units=units.tolist(),
        strata=[numbers[folder] if folder in shared else 0 for folder in folders],
        folders=[numbers[folder] if folder else None for folder in folders],
        frames=np.bincount(collected[distinct], lengths)[collected]
        .astype(int)
        .tolist(),
        grouped=grouped,
        notes=notes,
    )


def _links(
    names: Sequence[str], outlines: Sequence[pieces.Outline], member: NDArray[np.bool_]
) -> list[pieces.Link]:
    """The order of files hints at joins. Each side may have its own, or both one."""
    by_side = [f"{side}/{name}" for side, name in zip(member, names, strict=True)]
    return sorted({*pieces.links(names, outlines), *pieces.links(by_side, outlines)})


def _dealt_together(
    links: list[pieces.Link], member: NDArray[np.bool_]
) -> list[pieces.Link]:
    """The links within a side, unless as many cross as if pieces were dealt singly."""
    if not links:
        return []
    first, second = np.transpose(links)
    shuffles = Labels(member, np.zeros(len(member), int)).shuffles(0)
    crossing = np.concatenate([(s[:, first] != s[:, second]).sum(1) for s in shuffles])
    if crossing[0] and np.mean(crossing <= crossing[0]) >= _SINGLY:
        return []
    return [(a, b) for a, b in links if member[a] == member[b]]
