"""What the protocols on whole episodes share: their windows, and their notes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from wmaudit.audit.notes import Listing
from wmaudit.audit.protocols import windows
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.result import Place
from wmaudit.audit.span import Span
from wmaudit.data.episodes import Episode
from wmaudit.data.ledger import BLOCK_STEPS

MEMBERS = "members"
ON_BOTH_SIDES = "On both sides, which hides a leak; remove from the non-members"


def clips_of(episode: Episode, member: bool, side: str = MEMBERS) -> list[Clip]:
    """One for each camera. A model takes one at a time, and an episode is one unit.

    `side` is what the members are called.
    """
    # A source opens with its side, so no spreadsheet takes a file's name for a formula.
    source = f"{side if member else 'non_members'}/{episode.name}"
    return [
        Clip(
            Place(source=source, start=0, camera=camera),
            frames,
            episode.actions[: len(frames) - 1],
            np.full(len(frames), member),
            episode.vectors,
        )
        for camera, frames in episode.cameras.items()
    ]


def covering(
    clip: Clip, span: Span, searchable: int, lengths: tuple[int, int], **info: Any
) -> list[Window]:
    """Windows over all of one camera's view of an episode.

    Divergence takes about one for every block's worth of its first `searchable` frames.
    """
    starts = np.array(windows.tiles(len(clip), span), int)
    within = starts[starts + span.length <= searchable]
    searched = {
        within[np.abs(within - wanted).argmin()]
        for wanted in windows.spread(searchable, BLOCK_STEPS, span)
    }
    return [
        dataclasses.replace(
            windows.window_at(clip, start, span, **info),
            searched=start in searched,
            lengths=lengths,
        )
        for start in starts.tolist()
    ]


def notes(
    clips: Sequence[Clip], contents: Sequence[Any], span: Span
) -> list[str | Listing]:
    """Names the episodes that are too short, or that have another's `contents`.

    `clips` has one of each episode, with all its frames.
    """
    short, copies, both, seen = [], [], [], set()
    for clip, content in zip(clips, contents, strict=True):
        member = bool(clip.member[0])
        if len(clip) < span.reach:
            short.append(clip)
            continue
        if (member, content) in seen:
            copies.append(clip)
        if (not member, content) in seen:
            both.append(clip)
        seen.add((member, content))
    findings = (
        (short, f"Too short for a window of {span.reach} frames, and not scored"),
        (both, ON_BOTH_SIDES),
        (copies, "Copies of other episodes on their side"),
    )
    return [
        Listing(what, tuple(clip.place.source for clip in clips))
        for clips, what in findings
        if clips
    ]
