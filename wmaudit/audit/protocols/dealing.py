"""Works out how someone dealt their episodes to two sides, so that the test can too.

Whatever went to one side together is one unit. A folder that is on both sides was
dealt out by itself, so its episodes are compared only with each other.
"""

import collections
import itertools
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import Group
from wmaudit.data import groups, pieces
from wmaudit.stats.permutation import Labels

# Pieces count as dealt singly only if chance would part them as seldom at least this
# often. To keep them together wrongly costs only power, so it is no usual level.
_SINGLY = 0.2

_Path = tuple[str, ...]


class Dealing(NamedTuple):
    """Each list has an entry for each episode."""

    units: list[int]
    strata: list[int]
    tested: list[bool]  # False if its stratum has nothing on the other side.
    groups: list[Group | None]  # For the non-members that are in a folder.
    frames: list[int]  # In its whole group, copies aside.
    grouped: bool  # Whether most tested episodes share their unit with others.
    notes: list[str]


def infer(
    names: Sequence[str],
    outlines: Sequence[pieces.Outline],
    member: NDArray[np.bool_],
    group_by: str,
) -> Dealing:
    count, sides = len(names), member.tolist()
    copies = groups.alike(zip(sides, (each.content for each in outlines), strict=True))
    grouping = group_by != "none"
    # A field's value stands where a folder would.
    paths: list[_Path] = [(o.group,) if o.group and grouping else () for o in outlines]
    if group_by == "folder":
        paths = _paths(names, member)
    tops = [path[0] if path else None for path in paths]
    links = groups.respecting(tops, _links(names, outlines, member)) if grouping else []

    inside, outside = (
        _prefixes(itertools.compress(paths, s)) for s in (member, ~member)
    )
    shared = inside.keys() & outside.keys()
    # The deepest folder on both sides is a stratum, and the next one down a unit.
    depths = [sum(path[: n + 1] in shared for n in range(len(path))) for path in paths]
    homes = [path[:depth] for path, depth in zip(paths, depths, strict=True)]
    whole = groups.alike(
        path[: depth + 1] if depth < len(path) else None
        for path, depth in zip(paths, depths, strict=True)
    )
    units = groups.connected(count, copies + whole + _dealt_together(links, member))
    # A unit that spans folders goes with its first episode.
    firsts = np.unique(units, return_index=True)[1]
    strata = groups.connected(count, groups.alike(homes))[firsts][units]
    tested = np.isin(strata, strata[member]) & np.isin(strata, strata[~member])

    collected = groups.connected(count, copies + groups.alike(tops) + links)
    distinct = np.unique([first for first, _ in copies])
    frames = np.bincount(
        collected[distinct], [len(outlines[n].frames) for n in distinct]
    )
    sizes = np.bincount(units[distinct[tested[distinct]]])
    numbers = groups.connected(count, groups.alike(tops)).tolist()
    return Dealing(
        units=units.tolist(),
        strata=strata.tolist(),
        tested=tested.tolist(),
        groups=[
            Group(number, (top,) in shared) if top and not side else None
            for number, top, side in zip(numbers, tops, sides, strict=True)
        ],
        frames=frames[collected].astype(int).tolist(),
        grouped=bool(2 * sizes[sizes > 1].sum() > sizes.sum()),
        notes=_notes(sizes, len(shared), int((~tested).sum())),
    )


def _paths(names: Sequence[str], member: NDArray[np.bool_]) -> list[_Path]:
    """Each episode's folders, less those that say nothing about groups."""
    parents = [PurePosixPath(name).parent.parts for name in names]
    sides = [list(itertools.compress(parents, s)) for s in (member, ~member)]
    # To hold all of each side is to be what --members and --non_members name.
    wrappers = min(map(groups.shared_depth, sides))
    paths = [parts[wrappers:] for parts in parents]
    sizes = [_prefixes(itertools.compress(paths, s)) for s in (member, ~member)]
    # A folder for each episode is only its name.
    return [
        path[: sum(any(s[path[: n + 1]] > 1 for s in sizes) for n in range(len(path)))]
        for path in paths
    ]


def _prefixes(paths: Iterable[_Path]) -> collections.Counter[_Path]:
    """How many episodes each folder holds, at any depth."""
    return collections.Counter(p[: n + 1] for p in paths for n in range(len(p)))


def _notes(sizes: NDArray[np.intp], shared: int, untested: int) -> list[str]:
    notes = []
    if together := sizes[sizes > 1].sum():
        notes.append(
            f"{together:,} episodes count as {np.sum(sizes > 1):,}: those of one "
            "group, and the pieces of one recording, went to their side together."
        )
    if shared:
        notes.append(
            f"Group names on both sides ({shared:,}) are each taken as one group, "
            "whose members are compared with its own non-members. Rename them if they "
            "are different groups."
        )
    if untested:
        notes.append(
            f"{untested:,} episodes are outside the verdict's test: the other side has "
            "none from their group, and no group of its own to set against it."
        )
    return notes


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
