"""A few numbers for how each frame moves to the next."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE = 32


def motion(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    """`[T-1, 9]`: for each colour, the foreground's flow down and across, and its size."""
    small = (
        cv2.resize(frame, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        for frame in frames
    )
    soft = np.stack([cv2.GaussianBlur(f.astype(np.float32), (0, 0), 1) for f in small])
    change = np.diff(soft, axis=0)
    foreground = (soft[1:] + soft[:-1]) / 2 - np.median(soft, axis=0)
    flows = [change * slope for slope in np.gradient(foreground, axis=(1, 2))]
    return np.hstack([each.sum(1).sum(1) for each in (*flows, np.abs(change))])
