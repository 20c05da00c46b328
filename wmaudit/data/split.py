"""Which recorded episodes training may see.

There are two draws. A coin withholds each distinct episode, in every group. Where there
are enough groups, a few whole ones are withheld too: the strangers. Neither draw sees
what an episode shows, beyond which episodes are copies or belong together.
"""

import collections
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wmaudit.core.seeds import Stream, generator
from wmaudit.data import groups, pieces
from wmaudit.data.canaries import choose_episodes
from wmaudit.data.ledger import MIN_UNITS, Ledger

# Three strangers among twelve groups can be chosen in 220 ways, so that p can reach
# 0.01, and they are no more than a quarter.
MIN_GROUPS, _MIN_STRANGERS = 12, 3
_GROUPS_TO_A_STRANGER = 10


class Draw(NamedTuple):
    """What became of one episode."""

    unit: int  # What the coin was thrown for. Copies share it.
    coin: bool  # Whether the coin withheld it.
    group: int | None  # Only for the groups that the strangers were drawn from.
    stranger: bool
    canary: bool = False  # Whether it is stamped. Its coin is then a fair one.

    @property
    def withheld(self) -> bool:
        return self.coin or self.stranger


class Split(NamedTuple):
    draws: dict[str, Draw]  # By the episode's name.
    groups: int  # How many hold two or more distinct episodes.


def draw_split(
    outlines: Mapping[str, pieces.Outline],
    group_by: str,
    seed: int,
    holdout: float,
    canaries: int = 0,
) -> Split:
    names, each = list(outlines), list(outlines.values())
    units = pieces.originals(each)
    distinct = sorted(set(units))
    stamped = choose_episodes(seed, canaries, distinct)
    throw = Ledger(seed=seed, holdout=holdout, canaries=stamped).coin
    coins = {unit: throw(unit) for unit in distinct if unit not in stamped}
    found = [] if group_by == "none" else _groups(names, each, distinct, group_by)
    found = [group for group in found if sum(unit in coins for unit in group) > 1]

    rng = generator(seed, Stream.GROUPS)
    size = 0
    if holdout and len(found) >= MIN_GROUPS:
        # Each costs a withheld episode, so --holdout limits how many take part.
        size = max(MIN_GROUPS, int(holdout * len(coins)))
    drawn = rng.permutation(len(found))[:size].tolist()
    strangers = drawn[: max(_MIN_STRANGERS, len(drawn) // _GROUPS_TO_A_STRANGER)]
    group_of = {unit: group for group in drawn for unit in found[group]}
    compared = [[u for u in found[group] if u in coins] for group in sorted(drawn)]
    coins |= _spread(compared, coins, len(strangers), rng)
    coins |= {unit: throw(unit) for unit in stamped}
    draws = {
        name: Draw(
            unit,
            coins[unit],
            group_of.get(unit),
            group_of.get(unit) in strangers,
            unit in stamped,
        )
        for name, unit in zip(names, units, strict=True)
    }
    return Split(draws, len(found))


def _spread(
    compared: list[list[int]],
    coins: Mapping[int, bool],
    strangers: int,
    rng: np.random.Generator,
) -> dict[int, bool]:
    """New coins for the compared groups. It does not know which are the strangers.

    Each gets an episode on either side. Then more are withheld, until a verdict has
    enough whichever groups are taken away, or half of each group is.
    """
    if not compared:
        return {}
    sizes = np.array([len(group) for group in compared])
    thrown = np.array([sum(coins[unit] for unit in group) for group in compared])
    counts, elsewhere = thrown.clip(1, sizes - 1), sum(coins.values()) - thrown.sum()
    while elsewhere + np.sort(counts)[:-strangers].sum() < MIN_UNITS:
        open_ = rng.permutation(np.flatnonzero(counts < sizes // 2))
        if not len(open_):
            break
        counts[open_[counts[open_].argmin()]] += 1
    return {
        unit: place < count
        for group, count in zip(compared, counts.tolist(), strict=True)
        for place, unit in enumerate(rng.permutation(group).tolist())
    }


def _groups(
    names: list[str], outlines: list[pieces.Outline], units: list[int], group_by: str
) -> list[list[int]]:
    """The units of each group. A copy goes with its original."""
    keys = (
        groups.folders(names) if group_by == "folder" else [o.group for o in outlines]
    )
    links = groups.respecting(keys, pieces.links(names, outlines))
    numbers = groups.connected(len(names), groups.alike(keys) + links)
    found = collections.defaultdict(list)
    for unit in units:
        found[numbers[unit]].append(unit)
    return list(found.values())
