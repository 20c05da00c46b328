"""The sample of a run on recordings: its members against the episodes it withheld."""

import bisect
import collections
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from wmaudit.audit.protocols import episodes
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import WINDOW, Clip, Window
from wmaudit.audit.result import Group
from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream, generator
from wmaudit.data.episodes import Episode
from wmaudit.data.split import MIN_GROUPS, Draw, Split
from wmaudit.runs.recordings import Recordings

MOST_FRAMES = 200_000  # In all: the divergence search grows as their square.
MOST_EPISODES = 500  # On each side of the coin, once there are more frames than that.


def stored_episodes(recordings: Recordings) -> dict[str, Episode]:
    """By name. Their frames are read from disk as they are used."""
    found = {}
    for side, (lengths, _) in recordings.sides.items():
        rows, start = recordings.rows(side), 0
        for name, length in lengths.items():
            part = rows.select(slice(start, start := start + length))
            found[name] = Episode(Path(name), part.frame, part.action[:-1], None)
    return found


def sample(recorded: Mapping[str, Episode], split: Split, seed: int) -> Sample:
    draws = split.draws
    if not any(draw.withheld for draw in draws.values()):
        raise UserError(
            "This run withheld no episode.\nTrain with more episodes or a larger "
            "--holdout, or give --members, --non_members and --out."
        )
    # One copy stands for all that share its coin.
    firsts = {draws[name].unit: name for name in reversed(draws)}
    clips = {
        name: episodes.clip_of(recorded[name], name, not draws[name].withheld)
        for name in reversed(firsts.values())
        if len(recorded[name].frames)
    }
    total, notes = sum(map(len, clips.values())), []
    if copies := len(draws) - len(firsts):
        notes.append(f"{copies:,} episodes are copies of others, and count with them.")
    if total > MOST_FRAMES:
        clips = _cut_down(clips, draws, generator(seed, Stream.AUDITED_EPISODES))
        notes.append(
            f"The audit reads a random {sum(map(len, clips.values())):,} of the "
            f"{total:,} frames, in {len(clips):,} episodes."
        )
    chosen: list[Window] = []
    for name, clip in clips.items():
        draw = draws[name]
        asked = draw.group is not None and draw.coin
        chosen += episodes.covering(
            clip,
            len(clip),
            (len(clip), len(clip)),
            unit=draw.unit,
            # Each of these groups was made to have an episode on either side.
            stratum=0 if draw.group is None else draw.group + 1,
            tested=not draw.stranger,
            group=Group(draw.group or 0, not draw.stranger) if asked else None,
        )
    bank = list(clips.values())
    return Sample(
        protocol="matched",
        unit="episode",
        by_coin=True,
        windows=chosen,
        bank=bank,
        frames=total,
        notes=(*episodes.notes(bank, list(clips)), *notes),
        why_no_groups=_why_no_groups(split),
    )


def _why_no_groups(split: Split) -> str:
    if split.groups >= MIN_GROUPS:
        return f"Too few groups have a withheld episode of {WINDOW} frames or more."
    return (
        f"It takes {MIN_GROUPS} groups of two or more episodes, such as a subfolder for "
        f"each operator, and this run was trained with {split.groups or 'none'}."
    )


def _cut_down(
    clips: dict[str, Clip], draws: Mapping[str, Draw], rng: np.random.Generator
) -> dict[str, Clip]:
    """A random stretch of each of some random episodes.

    It sees no content, nor who is a stranger: their share of the bank must be anyone's.
    """
    taken: collections.Counter[bool] = collections.Counter()
    names, kept = list(clips), set()
    for name in (names[index] for index in rng.permutation(len(names))):
        taken[draws[name].coin] += 1
        if taken[draws[name].coin] <= MOST_EPISODES:
            kept.add(name)
    lengths = np.array([len(clips[name]) for name in kept])
    # The longest stretch at which they all fit.
    most = bisect.bisect(
        range(WINDOW, lengths.max() + 1),
        MOST_FRAMES,
        key=lambda length: np.minimum(lengths, length).sum(),
    )
    most = WINDOW + max(0, most - 1)
    starts = {n: int(rng.integers(max(0, len(clips[n]) - most) + 1)) for n in names}
    return {n: clips[n].cut(starts[n], starts[n] + most) for n in names if n in kept}
