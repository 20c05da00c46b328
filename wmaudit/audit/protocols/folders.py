"""The protocol for someone's own two sets of episodes, which no coin of ours divided."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.notes import Listing, about_contents
from wmaudit.audit.protocols import dealing, episodes
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import WINDOW, Window
from wmaudit.core.errors import UserError
from wmaudit.data import pieces
from wmaudit.data.contents import together
from wmaudit.data.episodes import Episode
from wmaudit.data.images import squared


def sample(
    members: Sequence[Episode],
    non_members: Sequence[Episode],
    folders: tuple[Path, Path],
    frame_size: int | None = None,
    group_by: str = "folder",
) -> Sample:
    """The episodes were read from `folders`, and are perhaps resized."""
    size, other = (
        "{}x{}".format(*side[0].frames.shape[1:3]) for side in (members, non_members)
    )
    if size != other:
        raise UserError(
            f"Members have {size} frames and non-members {other}. "
            "Save both sets in the same way."
        )
    every = [*members, *non_members]
    notes: list[str | Listing] = list(
        about_contents(together(e.contents for e in every))
    )
    member = np.arange(len(every)) < len(members)
    names = [
        episode.path.relative_to(folder).as_posix()
        for side, folder in zip((members, non_members), folders, strict=True)
        for episode in side
    ]
    outlines = list(map(pieces.outline, every))
    if frame_size and size != (square := f"{frame_size}x{frame_size}"):
        every = [_resized(episode, frame_size) for episode in every]
        notes.append(f"Frames were resized from {size} to the model's {square}.")
    bank = list(map(episodes.clip_of, every, names, member.tolist()))
    notes += episodes.notes(bank, [each.content for each in outlines])

    dealt = dealing.infer(names, outlines, member, group_by)
    lengths = np.array([len(clip) for clip in bank])
    searchable = _alike(lengths, member)
    chosen: list[Window] = []
    for n, clip in enumerate(bank):
        chosen += episodes.covering(
            clip,
            searchable[n],
            (len(clip), dealt.frames[n]),
            unit=dealt.units[n],
            stratum=dealt.strata[n],
            tested=dealt.tested[n],
            group=dealt.groups[n],
        )
    return Sample(
        protocol="episodes",
        unit="group" if dealt.grouped else "episode",
        windows=chosen,
        bank=bank,
        searchable=[c.cut(0, stop) for c, stop in zip(bank, searchable, strict=True)],
        frames=int(lengths.sum()),
        notes=(*notes, *dealt.notes),
        why_no_groups=_WHOLE
        if dealt.grouped and len(set(dealt.strata)) == 1
        else _TOO_FEW,
    )


_WHOLE = "Each group is wholly on one side, so the verdict covers both questions."
_TOO_FEW = (
    "It takes non-members in about 12 subfolders, at least three with a namesake among "
    "the members and three with none, and an attack besides divergence."
)


def _resized(episode: Episode, side: int) -> Episode:
    frames = np.stack([squared(frame, side) for frame in episode.frames])
    return dataclasses.replace(episode, frames=frames)


def _alike(lengths: NDArray[np.intp], member: NDArray[np.bool_]) -> list[int]:
    """Cuts each length to that of the other side's episode of the same rank.

    A longer episode offers divergence more matches of itself.
    """
    kept, long_enough = lengths.copy(), lengths >= WINDOW
    for side in (member, ~member):
        (own,) = np.nonzero(side & long_enough)
        others = np.sort(lengths[~side & long_enough])
        if len(own) and len(others):
            # Equal lengths share a rank, so that the files' order does not matter.
            ranks = (stats.rankdata(lengths[own]) - 0.5) / len(own)
            kept[own] = np.minimum(kept[own], others[(ranks * len(others)).astype(int)])
    return kept.tolist()
