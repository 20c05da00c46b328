"""The protocol for two sets of whole episodes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wmaudit.audit import windows
from wmaudit.audit.result import Place
from wmaudit.audit.samples import Sample
from wmaudit.audit.windows import WINDOW, Clip, Window
from wmaudit.data.episodes import Episode
from wmaudit.data.images import squared
from wmaudit.data.ledger import BLOCK_STEPS
from wmaudit.errors import UserError


def sample(
    members: Sequence[Episode],
    non_members: Sequence[Episode],
    folders: tuple[Path, Path],
    frame_size: int | None = None,
) -> Sample:
    """Someone's own two sets of episodes, read from `folders`, and perhaps resized."""
    size, other = (
        "{}x{}".format(*side[0].frames.shape[1:3]) for side in (members, non_members)
    )
    if size != other:
        raise UserError(
            f"Members have {size} frames and non-members {other}. "
            "Save both sets in the same way."
        )
    notes = []
    if frame_size and size != (square := f"{frame_size}x{frame_size}"):
        members = [_resized(episode, frame_size) for episode in members]
        non_members = [_resized(episode, frame_size) for episode in non_members]
        notes.append(f"Frames were resized from {size} to the model's {square}.")
    bank = _episode_clips("members", members, folders[0], member=True)
    bank += _episode_clips("non_members", non_members, folders[1], member=False)
    units: dict[tuple[bool, bytes], int] = {}
    chosen: list[Window] = []
    short, copies, both = [], [], []
    for clip in bank:
        if len(clip) < WINDOW:
            short.append(clip)
            continue
        member, digest = bool(clip.member[0]), clip.digest()
        if (member, digest) in units:
            copies.append(clip)
        if (not member, digest) in units:
            both.append(clip)
        unit = units.setdefault((member, digest), len(units))
        for start in windows.spread(len(clip), BLOCK_STEPS):
            chosen.append(windows.window_at(clip, start, unit))
    findings = (
        (short, f"Too short for a window of {WINDOW} frames, and not scored"),
        (both, "On both sides, which hides a leak; remove from the non-members"),
        (copies, "Copies of other episodes on their side, and counted as one"),
    )
    notes += [f"{what}: {_named(clips)}." for clips, what in findings if clips]
    return Sample(
        protocol="episodes",
        unit="episode",
        windows=chosen,
        bank=bank,
        notes=tuple(notes),
    )


def _resized(episode: Episode, side: int) -> Episode:
    frames = np.stack([squared(frame, side) for frame in episode.frames])
    return dataclasses.replace(episode, frames=frames)


def _episode_clips(
    side: str, files: Sequence[Episode], folder: Path, member: bool
) -> list[Clip]:
    # A source opens with its side, so no spreadsheet takes a file's name for a formula.
    return [
        Clip(
            Place(source=f"{side}/{file.path.relative_to(folder).as_posix()}", start=0),
            file.frames,
            file.actions[: len(file.frames) - 1],
            np.full(len(file.frames), member),
        )
        for file in files
    ]


def _named(clips: Sequence[Clip], most: int = 5) -> str:
    names = ", ".join(clip.place.source for clip in clips[:most])
    return names + (f" and {len(clips) - most} more" if len(clips) > most else "")
