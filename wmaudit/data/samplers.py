"""How batches are drawn. An agent asks for a shape, and is handed the way to draw it."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Protocol

from wmaudit.data import recordings, replay


@dataclasses.dataclass(frozen=True)
class Sampler:
    """From a store of rows, and randomness, to a batch with `size` on its leading axis."""

    size: int
    draw: Callable[[Any, Any], Any]

    def __call__(self, store: Any, randomness: Any) -> Any:
        return self.draw(store, randomness)


class Samplers(Protocol):
    """Hashable."""

    def windows(self, count: int, length: int) -> Sampler:
        """Of `Steps`, which may cross an episode's end."""

    def segments(self, count: int, offsets: range) -> Sampler:
        """Of `Segments`: the rows at `offsets` from one row, valid within its episode."""


@dataclasses.dataclass(frozen=True)
class FromReplay:
    """On the device, of a `Replay` and a key."""

    def windows(self, count: int, length: int) -> Sampler:
        draw = functools.partial(replay.sample_windows, count=count, length=length)
        return Sampler(count, draw)

    def segments(self, count: int, offsets: range) -> Sampler:
        draw = functools.partial(replay.sample_segments, count=count, offsets=offsets)
        return Sampler(count, draw)


@dataclasses.dataclass(frozen=True)
class FromTable:
    """On the host, of a `Dataset` of recordings and a NumPy generator."""

    def windows(self, count: int, length: int) -> Sampler:
        segments = self.segments(count, range(length))
        return Sampler(count, lambda table, rng: segments(table, rng).rows)

    def segments(self, count: int, offsets: range) -> Sampler:
        if offsets.start:
            raise ValueError("segments of recordings begin at offset 0")
        draw = functools.partial(recordings.draw, count=count, length=len(offsets))
        return Sampler(count, draw)
