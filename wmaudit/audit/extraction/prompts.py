"""What an attacker knows of a frame. Frames are floats, `[..., height, width, 3]`."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Images = NDArray[np.float32]

_CELLS = 8  # Along each side of a pixelated frame.
_THUMBNAIL = 32


class Prompt(NamedTuple):
    name: str
    title: str
    # A projection on the part that is known. Only the rest can count as extracted.
    known: Callable[[Images], Images]

    def hidden(self, frames: Images) -> Images:
        return frames - self.known(frames)

    def features(self, frames: Images) -> Images:
        """`[N, D]`, of the hidden part of `[N, ...]` thumbnails."""
        return self.hidden(frames - np.float32(0.5)).reshape(len(frames), -1)


def thumbnails(frames: NDArray) -> Images:
    size, scale = (_THUMBNAIL, _THUMBNAIL), 255 if frames.dtype == np.uint8 else 1
    small = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in frames]
    return np.array(np.divide(small, scale, dtype=np.float32))


def _left_half(frames: Images) -> Images:
    width = frames.shape[-2]
    return frames * (np.arange(width) < width // 2)[:, None]


def _pixelated(frames: Images) -> Images:
    for axis in (-3, -2):
        edges = np.arange(_CELLS + 1) * frames.shape[axis] // _CELLS
        sizes = np.diff(edges)
        sums = np.add.reduceat(frames, edges[:-1], axis)
        means = sums / np.expand_dims(
            sizes.astype(np.float32), tuple(range(axis + 1, 0))
        )
        frames = means.repeat(sizes, axis)
    return frames


WEIGHTS = Prompt("weights", "From the weights alone", np.zeros_like)
PROMPTS = (
    WEIGHTS,
    Prompt("half_hidden", "From half-hidden frames", _left_half),
    Prompt("pixelated", "From pixelated frames", _pixelated),
)
