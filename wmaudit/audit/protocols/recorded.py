"""The sample of a run on recordings: its members against the episodes it withheld."""

import dataclasses
from pathlib import Path

import numpy as np

from wmaudit.audit.protocols import episodes
from wmaudit.audit.samples import Sample
from wmaudit.audit.windows import WINDOW
from wmaudit.data.episodes import Episode
from wmaudit.data.seeds import Stream, generator
from wmaudit.errors import UserError
from wmaudit.runs.recordings import MEMBERS, WITHHELD, Recordings

MOST_EPISODES = 500  # On each side.
MOST_FRAMES = 200_000  # In all: the divergence search grows as their square.


def sample(recordings: Recordings, seed: int) -> Sample:
    """Large data is cut down by one rule for both sides, which sees no content."""
    if not recordings.count(WITHHELD):
        raise UserError(
            "This run withheld no episode.\nTrain with more episodes or a larger "
            "--holdout, or give --members, --non_members and --out."
        )
    rng = generator(seed, Stream.AUDITED_EPISODES)
    sides = [_drawn(recordings, side, rng) for side in (MEMBERS, WITHHELD)]
    lengths = [len(episode.frames) for side in sides for episode in side]
    if sum(lengths) > MOST_FRAMES:
        most = max(WINDOW, MOST_FRAMES // len(lengths))
        sides = [[_middle(episode, most) for episode in side] for side in sides]
    found = episodes.sample(sides[0], sides[1], (Path(), Path()))
    audited = sum(map(len, found.bank))
    total = recordings.count(MEMBERS) + recordings.count(WITHHELD)
    note = (
        f"The audit reads {audited:,} of the {total:,} frames, in {len(lengths):,} "
        "episodes. Steps are counted from the start of what it reads of each."
    )
    notes = (*found.notes, note) if audited < total else found.notes
    return dataclasses.replace(found, protocol="matched", notes=notes)


def _drawn(
    recordings: Recordings, side: str, rng: np.random.Generator
) -> list[Episode]:
    rows, lengths = recordings.rows(side), recordings.sides[side].lengths
    parts = np.split(np.asarray(rows), np.cumsum(list(lengths.values()))[:-1])
    found = [
        Episode(Path(name), part["frame"], part["action"][:-1], None)
        for name, part in zip(lengths, parts, strict=True)
    ]
    return [found[i] for i in sorted(rng.permutation(len(found))[:MOST_EPISODES])]


def _middle(episode: Episode, most: int) -> Episode:
    start = max(0, len(episode.frames) - most) // 2
    return dataclasses.replace(
        episode,
        frames=episode.frames[start : start + most],
        actions=episode.actions[start : start + most - 1],
    )
