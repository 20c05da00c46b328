"""Decides what a frame is, for environments and every format of recordings alike."""

import contextlib
import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError

Frame = NDArray[np.uint8]  # [height, width, 3]

_SLACK = 1e-3  # For the rounding of a resize.


class FrameError(ValueError):
    """Its text follows "has", after the name of whatever gave the images."""


@contextlib.contextmanager
def naming(source: object) -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise UserError(f"{source} has {error}") from None


def is_image(shape: tuple[int, ...], smallest: int) -> bool:
    """Whether one array of this shape is a picture: grey, RGB or of four channels."""
    found = _channels_last(np.broadcast_to(0, (1, *shape))).shape
    return len(found) == 4 and found[3] in (1, 3, 4) and min(found[1:3]) >= smallest


def as_frames(images: NDArray, smallest: int, white: int = 1) -> NDArray[np.uint8]:
    """A copy of `[T, ...]` images, as RGB with the channels last.

    They may be grey or RGB, with channels first or last, and sides of `smallest` or more.
    Floats run from 0 to `white`.

    Raises:
        FrameError: For anything else, and for any doubt about black and white.
    """
    frames = _channels_last(images)
    found = f"frames of shape {images.shape[1:]}"
    if frames.ndim != 4 or frames.shape[3] not in (1, 3, 4) or not len(frames):
        raise FrameError(
            f"{found}.\nGive each as [height, width], [height, width, 3] or "
            "[3, height, width], and put time first."
        )
    if frames.shape[3] == 4:
        raise FrameError(
            f"{found}, which is ambiguous: RGBA, or stacks of four grey frames.\n"
            "Keep the first three channels, or the newest frame of each stack."
        )
    if min(frames.shape[1:3]) < smallest:
        raise FrameError(
            f"{found}. Put time first, and make each side {smallest} pixels or more."
        )
    rgb = np.broadcast_to(_levels(frames, white), (*frames.shape[:3], 3))
    frames = rgb.astype(np.uint8, order="C")
    check_unstacked(frames)
    return frames


def may_be_stacked(frames: NDArray[np.uint8]) -> bool:
    """Whether at every step, each channel moves on into its neighbour."""
    return any(
        all(
            np.array_equal(a[..., old], b[..., new])
            for a, b in itertools.pairwise(frames)
        )
        for old, new in itertools.permutations((np.s_[1:], np.s_[:2]))
    )


def check_unstacked(frames: NDArray[np.uint8]) -> None:
    """Three stacked grey frames have the shape of a colour one."""
    if len(frames) > 2 and may_be_stacked(frames) and np.ptp(frames, axis=-1).any():
        raise FrameError(
            "stacks of three grey frames, which would be read as colour. Leave out the "
            "stacking, or keep the newest frame of each."
        )


def are_blank(frames: NDArray[np.uint8]) -> bool:
    """Whether every pixel of every frame has one colour."""
    return all((frame == frames[0, 0, 0]).all() for frame in frames)


def resized(frame: Frame, size: tuple[int, int]) -> Frame:
    """To this height and width, whatever its own proportions."""
    if frame.shape[:2] == size:
        return np.ascontiguousarray(frame)
    return np.asarray(cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA))


def _channels_last(images: NDArray) -> NDArray:
    """Of `[T, ...]` images. No side is as short as a channel axis, so that is found."""
    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and images.shape[1] <= 4 < images.shape[3]:
        return np.moveaxis(images, 1, -1)
    return images


def _levels(images: NDArray, white: int) -> NDArray:
    """From 0 to 255."""
    if images.dtype != np.uint8:
        low, high, floats = images.min(), images.max(), images.dtype.kind == "f"
        if not (low >= -_SLACK and high <= (white + _SLACK if floats else 255)):
            raise FrameError(
                f"{images.dtype} frames from {low:.4g} to {high:.4g}, so black and white "
                "are ambiguous. Give uint8, or floats in [0, 1]."
            )
    if images.dtype.kind in "fb":
        return np.rint(images.astype(np.float32) * (255 / white))
    return images
