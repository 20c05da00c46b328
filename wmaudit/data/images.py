"""Turns the images that people have into the frames that models take."""

import contextlib
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.data.game import Frame
from wmaudit.errors import UserError

_SLACK = 1e-3  # For the rounding of a resize.


class FrameError(ValueError):
    """Its text follows "has", after the name of whatever gave the images."""


@contextlib.contextmanager
def naming(source: object) -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise UserError(f"{source} has {error}") from None


def check_unstacked(wrappers: str, images: NDArray) -> None:
    """Three stacked grey frames have a colour image's shape. Only `wrappers` can tell."""
    if "FrameStack" in wrappers and channels_last(images).shape[-1] == 3:
        raise FrameError(
            "stacks of three grey frames, which would be read as colour. Leave out the "
            "wrapper that stacks them, or keep the newest frame of each."
        )


def channels_last(images: NDArray) -> NDArray:
    """Of `[T, ...]` images. No side is as short as a channel axis, so that is found."""
    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and images.shape[1] <= 4 < images.shape[3]:
        return np.moveaxis(images, 1, -1)
    return images


def to_rgb(images: NDArray) -> NDArray[np.uint8]:
    """A copy of grey or RGB `[T, height, width, channels]`.

    Raises:
        FrameError: Unless they are integers up to 255, or floats in [0, 1].
    """
    if images.dtype != np.uint8:
        low, high, floats = images.min(), images.max(), images.dtype.kind == "f"
        if not (low >= -_SLACK and high <= (1 + _SLACK if floats else 255)):
            raise FrameError(
                f"{images.dtype} frames from {low:.4g} to {high:.4g}, so black and white "
                "are ambiguous. Give uint8, or floats in [0, 1]."
            )
    if images.dtype.kind in "fb":
        images = np.rint(images.astype(np.float32) * 255)
    return np.broadcast_to(images, (*images.shape[:3], 3)).astype(np.uint8, order="C")


def squared(frame: Frame, side: int) -> Frame:
    return np.asarray(cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA))
