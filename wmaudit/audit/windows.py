"""Stretches of play, and the windows that are cut from them."""

import dataclasses
import hashlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import CONTEXT, HORIZON, Place, WindowInfo

WINDOW = CONTEXT + HORIZON


@dataclasses.dataclass(frozen=True, eq=False)
class Clip:
    """Consecutive steps of one episode. The arrays are views, never copies."""

    place: Place
    frames: NDArray[np.uint8]  # [T, height, width, 3]
    actions: NDArray  # [T-1]
    member: NDArray[np.bool_]  # [T]: whether training could see each step.

    def __len__(self) -> int:
        return len(self.frames)

    def cut(self, start: int, stop: int) -> "Clip":
        """The steps from `start` to `stop`, counted from the clip's first."""
        return Clip(
            dataclasses.replace(self.place, start=self.place.start + int(start)),
            self.frames[start:stop],
            self.actions[start : stop - 1],
            self.member[start:stop],
        )

    def digest(self) -> bytes:
        """Equal for clips of equal content, wherever they are from."""
        content = hashlib.sha256(np.ascontiguousarray(self.frames).data)
        content.update(self.actions.astype(np.float64).tobytes())
        return content.digest()


@dataclasses.dataclass(frozen=True, eq=False)
class Window:
    clip: Clip
    info: WindowInfo
    key: int  # Seeds its draws. From content alone: no label, order or batch mate.


def window_at(
    clip: Clip, start: int, unit: int, canary: bool = False, age: int | None = None
) -> Window:
    cut = clip.cut(start, start + WINDOW)
    info = WindowInfo(
        place=cut.place, unit=unit, member=bool(cut.member[0]), canary=canary, age=age
    )
    return Window(cut, info, int.from_bytes(cut.digest()[:8]))


def split(clip: Clip, starts: NDArray[np.integer]) -> list[Clip]:
    """Cuts `clip` before each of `starts`."""
    edges = np.unique([0, *starts, len(clip)])
    return [clip.cut(start, stop) for start, stop in itertools.pairwise(edges)]


def training_data(clips: Sequence[Clip]) -> list[Clip]:
    """The stretches that training could see. None crosses a gap."""
    pieces = (
        piece
        for clip in clips
        for piece in split(clip, np.flatnonzero(np.diff(clip.member)) + 1)
    )
    return [piece for piece in pieces if piece.member[0]]


def middles(clips: Sequence[Clip], steps: int) -> Iterator[tuple[int, Clip, int]]:
    """Yields (block, clip, start): the window nearest the middle of each block.

    Blocks are `steps` long. A window stays inside one block and one clip, so a block
    of very short episodes has none. The rule sees no label.
    """
    best: dict[int, tuple[int, Clip, int]] = {}
    for clip in clips:
        first, end = clip.place.start, clip.place.start + len(clip)
        for block in range(first // steps, -(-end // steps)):
            earliest = max(first, block * steps)
            latest = min(end, (block + 1) * steps) - WINDOW
            middle = block * steps + (steps - WINDOW) // 2
            start = min(max(middle, earliest), latest)
            miss = abs(start - middle)
            if earliest <= latest and (block not in best or miss < best[block][0]):
                best[block] = miss, clip, start - first
    for block, (_, clip, start) in sorted(best.items()):
        yield block, clip, start


def spread(length: int, steps: int) -> list[int]:
    """Starts of windows that share an episode evenly, about one to every `steps`."""
    count = max(length // steps, 1) if length >= WINDOW else 0
    return [((2 * i + 1) * length // count - WINDOW) // 2 for i in range(count)]
