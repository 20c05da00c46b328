"""Stretches of an episode, and the windows that are cut from them."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import Place, WindowInfo
from wmaudit.audit.span import Span
from wmaudit.data import digests


@dataclasses.dataclass(frozen=True, eq=False)
class Clip:
    """Consecutive steps of one episode. The arrays are views, never copies."""

    place: Place
    frames: NDArray[np.uint8]  # [T, height, width, 3]
    actions: NDArray  # [T-1, ...]
    member: NDArray[np.bool_]  # [T]: whether training could see each step.
    vectors: Mapping[str, NDArray] = dataclasses.field(default_factory=dict)  # [T, ...]
    stride: int = 1  # Recorded frames to each of its steps.

    def __len__(self) -> int:
        return len(self.frames)

    def cut(self, start: int, stop: int) -> "Clip":
        """The steps from `start` to `stop`, counted from the clip's first."""
        return Clip(
            dataclasses.replace(
                self.place, start=self.place.start + int(start) * self.stride
            ),
            self.frames[start:stop],
            self.actions[start : stop - 1],
            self.member[start:stop],
            {name: values[start:stop] for name, values in self.vectors.items()},
            self.stride,
        )

    def strided(self, stride: int) -> "Clip":
        """Every `stride`th frame. A step then has all the actions from one to the next."""
        if stride == 1:
            return self
        steps = (len(self) - 1) // stride
        each = (
            (stride, *self.actions.shape[1:])
            if self.actions.shape[1:] != (0,)
            else (0,)
        )
        return Clip(
            self.place,
            self.frames[::stride],
            self.actions[: steps * stride].reshape(steps, *each),
            self.member[::stride],
            {name: values[::stride] for name, values in self.vectors.items()},
            stride,
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Window:
    clip: Clip
    info: WindowInfo
    context: int  # The frames that a model is shown.
    key: int  # Seeds its draws. From content alone: no label, order or batch mate.
    searched: bool = True  # Whether divergence, which costs the most, takes it.
    # The frames in its episode and in its group, where whole episodes are compared.
    lengths: tuple[int, int] = (1, 1)


def window_at(clip: Clip, start: int, span: Span, unit: int, **info: Any) -> Window:
    """`info` is any other fields of its `WindowInfo`."""
    cut = clip.cut(start, start + span.length)
    key = int.from_bytes(digests.of_episode(cut.frames, cut.actions)[:8])
    member = bool(cut.member[0])
    return Window(
        cut,
        WindowInfo(place=cut.place, unit=unit, member=member, **info),
        span.context,
        key,
    )


def split(clip: Clip, starts: NDArray[np.integer]) -> list[Clip]:
    """Cuts `clip` before each of `starts`."""
    edges = np.unique([0, *starts, len(clip)])
    return [clip.cut(start, stop) for start, stop in itertools.pairwise(edges)]


def by_side(clips: Sequence[Clip]) -> list[Clip]:
    """Cut wherever members give way to non-members, or back."""
    return [
        piece
        for clip in clips
        for piece in split(clip, np.flatnonzero(np.diff(clip.member)) + 1)
    ]


def training_data(clips: Sequence[Clip]) -> list[Clip]:
    """The stretches that training could see. None crosses a gap."""
    return [piece for piece in by_side(clips) if piece.member[0]]


def tiles(length: int, span: Span) -> list[int]:
    """Starts of the fewest evenly spaced windows that predict all of so many frames.

    Only the first window's context is never predicted by a rollout.
    """
    count = -(-(length - span.context) // span.horizon) if length >= span.length else 0
    return [i * (length - span.length) // max(1, count - 1) for i in range(count)]


def by_block(
    clips: Sequence[Clip], steps: int, span: Span
) -> Iterator[tuple[int, Clip, int, bool]]:
    """Yields (block, clip, start, middle) for the windows that cover each block.

    Blocks are `steps` long. A window stays inside one block and one clip, so a block
    of very short episodes has none. One of each block's is the nearest to its middle.
    The rule sees no label.
    """
    found = collections.defaultdict(list)
    for clip in clips:
        first, end = clip.place.start, clip.place.start + len(clip)
        for block in range(first // steps, -(-end // steps)):
            begin = max(first, block * steps)
            for start in tiles(min(end, (block + 1) * steps) - begin, span):
                found[block].append((clip, begin + start))
    for block, places in sorted(found.items()):
        wanted = block * steps + (steps - span.length) // 2
        middle = min((start for _, start in places), key=lambda s: abs(s - wanted))
        for clip, start in places:
            yield block, clip, start - clip.place.start, start == middle


def spread(length: int, steps: int, span: Span) -> list[int]:
    """Starts of windows that share an episode evenly, about one to every `steps`."""
    count = max(length // max(steps, span.length), 1) if length >= span.length else 0
    return [((2 * i + 1) * length // count - span.length) // 2 for i in range(count)]
