"""Finds the episodes that are pieces of one longer recording.

Separate recordings share frames too: a black screen, a game's opening, an arm at its
home pose. So two episodes are linked only where nothing else explains what they share.
"""

import bisect
import collections
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances

from wmaudit.data import digests
from wmaudit.data.episodes import Episode
from wmaudit.data.names import natural

Link = tuple[int, int]  # The second episode begins inside the first, or just after it.

_OVERLAP = 8  # Distinct frames in common that chance does not explain.
_CROWD = 16  # Of the episodes that share a frame, those tried on each side, in order.
_STEPS = 8  # At each end, which show how far one step of a recording goes.
_STRIDES = 1.5  # A join is at most this many times the longest of those steps.
_MARGIN = 2  # Any rival for a join is at least this many times as far.
_OTHER_SCENE = 3  # Steps, beyond which a frame is of another scene.
_COMMON = 0.3  # Joins to an episode. Pieces in pairs would make a half.
_SIDE, _BLUR, _NUMBERS = 32, 1.5, 256  # Of the sketch of a frame.
_CHUNK = 256  # Episodes whose distances to all others are held at once.


class Outline(NamedTuple):
    """The little of an episode that copies and links are found by."""

    content: bytes
    frames: digests.Digests
    ends: NDArray[np.float32]  # [2, _NUMBERS]: sketches of the first and last frames.
    strides: NDArray[np.float32]  # [2]: the longest step near each end.
    group: str | None  # As its `Episode` has it.


def outline(episode: Episode) -> Outline:
    """Every camera counts towards a copy, and the first towards a link."""
    frames, each = (
        episode.frames,
        list(map(digests.of_frames, episode.cameras.values())),
    )
    head, tail = _sketches(frames[: _STEPS + 1]), _sketches(frames[::-1][: _STEPS + 1])
    steps = np.linalg.norm(np.diff([head, tail], axis=1), axis=-1)
    return Outline(
        digests.of_episode(np.concatenate(each), episode.actions),
        each[0],
        np.stack([head[0], tail[0]]),
        steps.max(1, initial=0),
        episode.group,
    )


def links(names: Sequence[str], outlines: Sequence[Outline]) -> list[Link]:
    """Between distinct episodes. Of several copies, the first stands for all."""
    firsts = sorted(set(originals(outlines)), key=lambda n: natural(names[n]))
    distinct = [outlines[index] for index in firsts]
    found = {*_overlaps(distinct), *_joins(distinct)}
    return sorted((firsts[a], firsts[b]) for a, b in found)


def originals(outlines: Sequence[Outline]) -> list[int]:
    """For each episode, the first that is identical to it."""
    first: dict[bytes, int] = {}
    return [first.setdefault(each.content, n) for n, each in enumerate(outlines)]


def _overlaps(outlines: Sequence[Outline]) -> Iterator[Link]:
    """One episode's frames are another's, from some frame on until either ends."""
    starts = [int(each.frames[0]) for each in outlines]
    wanted, holders = set(starts), collections.defaultdict(list)
    for a, each in enumerate(outlines):
        for frame in wanted.intersection(each.frames.tolist()):
            holders[frame].append(a)
    for b, frame in enumerate(starts):
        # Any overlap is telling if no third episode has the frame.
        least = 1 if len(holders[frame]) == 2 else _OVERLAP
        place = bisect.bisect_left(holders[frame], b)
        for a in holders[frame][max(0, place - _CROWD) : place + _CROWD]:
            if a != b and _overlap(outlines[a].frames, outlines[b].frames) >= least:
                yield a, b


def _overlap(first: digests.Digests, second: digests.Digests) -> int:
    """The distinct frames of the longest such overlap, or 0 if there is none."""
    for start in np.flatnonzero(first == second[0]):
        shared = first[start : start + len(second)]
        if np.array_equal(shared, second[: len(shared)]):
            return len(np.unique(shared))
    return 0


def _joins(outlines: Sequence[Outline]) -> set[Link]:
    """One episode opens a step from where another ends, and hardly by chance.

    Where episodes share a plain or flickering scene, chance alone makes a few likely
    joins of each kind. So a kind counts only where it is common.
    """
    count = len(outlines)
    firsts, lasts = np.stack([each.ends for each in outlines], 1).astype(np.float64)
    heads, tails = np.transpose([each.strides for each in outlines])
    ranks = [1, count // 10, max(1, count // 4)]
    sure, in_order = set(), set()
    claims: dict[int, tuple[float, int]] = {}  # On each opening, by the nearest end.
    for a, gaps in enumerate(_distances(lasts, firsts)):
        gaps[a] = np.inf
        strides = np.maximum(tails[a], heads)
        near = (gaps <= _STRIDES * strides) & (strides > 0)
        if not near.any():
            continue
        b = int(gaps.argmin())
        rival, tenth, quarter = np.partition(gaps, ranks)[ranks]
        unrivalled = rival > max(_MARGIN * gaps[b], strides[b])
        own_scene = quarter > _OTHER_SCENE * strides[b]
        if near[b] and unrivalled and own_scene:
            sure.add((a, b))
        if near[b] and (unrivalled or own_scene):
            claims[b] = min(claims.get(b, (np.inf, a)), (gaps[b], a))
        # The next file by name has a claim of its own, so it need not be the nearest.
        if a + 1 < count and near[a + 1] and gaps[a + 1] <= tenth < quarter:
            in_order.add((a, a + 1))
    nearest = {(a, b) for b, (_, a) in claims.items()}
    return sure.union(
        *(kind for kind in (nearest, in_order) if len(kind) > _COMMON * count)
    )


def _distances(points: NDArray, others: NDArray) -> Iterator[NDArray]:
    """From each point in turn to all the others."""
    for start in range(0, len(points), _CHUNK):
        yield from euclidean_distances(points[start : start + _CHUNK], others)


def _sketches(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Blurred, so that distance keeps growing as an object moves on, then projected."""
    small = (
        cv2.resize(frame, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        for frame in frames
    )
    blur, projection = _sketching()
    channels = np.stack(list(small)).transpose(0, 3, 1, 2).astype(np.float32)
    return (blur @ channels @ blur.T).reshape(len(frames), -1) @ projection


@functools.cache
def _sketching() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """A Gaussian blur that keeps every other pixel, and a random projection."""
    offsets = np.arange(0.5, _SIDE, 2)[:, None] - np.arange(_SIDE)
    blur = np.exp(-0.5 * (offsets / _BLUR) ** 2).astype(np.float32)
    shape = (3 * len(blur) ** 2, _NUMBERS)
    return blur, np.random.default_rng(0).standard_normal(shape, np.float32)
