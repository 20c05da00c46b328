"""The newest steps in the authors' replay that their checkpoint had trained on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.specs import FRAME
from wmaudit.data.ledger import BLOCK_STEPS
from wmaudit.data.rewards import Result, from_arrived
from wmaudit.data.steps import Steps, stack

MOST_STEPS = 256 * BLOCK_STEPS
_NAME = re.compile(r"\w+-(\w+)-(\w+)-(\d+)\.npz")  # Time, ID, successor, length.


class _Chunk(NamedTuple):
    path: Path
    name: str
    successor: str
    length: int


def last_tenth(folder: Path, played: int, players: int) -> Steps:
    """In whole blocks, and at most `MOST_STEPS`. `played` is the checkpoint's count.

    They write a chunk as soon as it is full, so the newest may postdate the weights.
    Their players move in step, and so open their chunks in turn.
    """
    chunks = _chunks(folder)
    parts: list[Steps] = []
    for lane in (chunks[index::players] for index in range(players)):
        stop = min(sum(chunk.length for chunk in lane), played // players)
        parts += _rows(lane, stop - min(stop // 10, MOST_STEPS // players), stop)
    count = sum(len(part.first) for part in parts) // BLOCK_STEPS * BLOCK_STEPS
    if not count:
        raise UserError(
            f"{folder} has under {10 * BLOCK_STEPS:,} steps from before the checkpoint, "
            "too few to take members from. Restore it, or train for longer."
        )
    with files.reading(folder):
        rows = stack(parts, np.concatenate)
    rows.first[-count] = True
    return from_arrived(rows.select(slice(-count, None)), Result())


def _chunks(folder: Path) -> list[_Chunk]:
    """Oldest first. One that was still filling is saved again with each checkpoint."""
    found = [
        _Chunk(path, match[1], match[2], int(match[3]))
        for path in folder.glob("*.npz")
        if (match := _NAME.fullmatch(path.name))
    ]
    longest = {c.name: c for c in sorted(found, key=lambda chunk: chunk.length)}
    return sorted(longest.values())


def _rows(lane: Sequence[_Chunk], start: int, stop: int) -> Iterator[Steps]:
    offset, expected = 0, None
    for chunk in lane:
        wanted = slice(max(start - offset, 0), min(stop - offset, chunk.length))
        offset += chunk.length
        if wanted.start < wanted.stop:
            rows = _read(chunk).select(wanted)
            rows.first[0] |= chunk.name != expected  # Play did not go on from before.
            expected = chunk.successor
            yield rows


def _read(chunk: _Chunk) -> Steps:
    with files.reading(chunk.path), np.load(chunk.path, allow_pickle=False) as stored:
        names = ("image", "action", "reward", "is_terminal", "is_first")
        image, *rest = (stored[name][: chunk.length] for name in names)
        rows = Steps({FRAME: image}, *rest)
        if {len(column) for column in rows.columns.values()} != {chunk.length}:
            raise ValueError(f"not every array has {chunk.length} rows")
        side = rows.frame.shape[1]
        if rows.frame.shape[1:] != (side, side, 3) or rows.frame.dtype != np.uint8:
            raise UserError(
                f"{chunk.path} has {rows.frame.dtype} images of {rows.frame.shape[1:]}. "
                "Only square RGB ones in uint8 can be converted."
            )
        return rows._replace(action=rows.action.argmax(1).astype(np.int32))
