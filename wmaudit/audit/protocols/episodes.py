"""What the protocols on whole episodes share: their windows, and their notes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from wmaudit.audit.notes import Listing
from wmaudit.audit.protocols import windows
from wmaudit.audit.protocols.windows import WINDOW, Clip, Window
from wmaudit.audit.result import Place
from wmaudit.data.episodes import Episode
from wmaudit.data.ledger import BLOCK_STEPS


def clip_of(episode: Episode, name: str, member: bool) -> Clip:
    # A source opens with its side, so no spreadsheet takes a file's name for a formula.
    return Clip(
        Place(source=f"{'members' if member else 'non_members'}/{name}", start=0),
        episode.frames,
        episode.actions[: len(episode.frames) - 1],
        np.full(len(episode.frames), member),
    )


def covering(
    clip: Clip, searchable: int, lengths: tuple[int, int], **info: Any
) -> list[Window]:
    """Windows over all of an episode.

    Divergence takes about one for every block's worth of its first `searchable` frames.
    """
    starts = np.array(windows.tiles(len(clip)), int)
    within = starts[starts + WINDOW <= searchable]
    searched = {
        within[np.abs(within - wanted).argmin()]
        for wanted in windows.spread(searchable, BLOCK_STEPS)
    }
    return [
        dataclasses.replace(
            windows.window_at(clip, start, **info),
            searched=start in searched,
            lengths=lengths,
        )
        for start in starts.tolist()
    ]


def notes(clips: Sequence[Clip], contents: Sequence[Any]) -> list[str | Listing]:
    """Names the episodes that are too short, or that have another's `contents`."""
    short, copies, both, seen = [], [], [], set()
    for clip, content in zip(clips, contents, strict=True):
        member = bool(clip.member[0])
        if len(clip) < WINDOW:
            short.append(clip)
            continue
        if (member, content) in seen:
            copies.append(clip)
        if (not member, content) in seen:
            both.append(clip)
        seen.add((member, content))
    findings = (
        (short, f"Too short for a window of {WINDOW} frames, and not scored"),
        (both, "On both sides, which hides a leak; remove from the non-members"),
        (copies, "Copies of other episodes on their side"),
    )
    return [
        Listing(what, tuple(clip.place.source for clip in clips))
        for clips, what in findings
        if clips
    ]
