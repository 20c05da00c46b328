"""Turns the images that people have into the frames that models take."""

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.data.game import Frame


def channels_last(images: NDArray) -> NDArray:
    """Of `[T, ...]` images. No side is as short as a channel axis, so that is found."""
    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and images.shape[1] <= 4 < images.shape[3]:
        return np.moveaxis(images, 1, -1)
    return images


def to_rgb(images: NDArray) -> NDArray[np.uint8]:
    """A copy of grey or RGB `[T, height, width, channels]`. Floats lie in [0, 1]."""
    if images.dtype.kind in "fb":
        images = np.rint(images.astype(np.float32) * 255)
    return np.broadcast_to(images, (*images.shape[:3], 3)).astype(np.uint8, order="C")


def squared(frame: Frame, side: int) -> Frame:
    return np.asarray(cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA))
