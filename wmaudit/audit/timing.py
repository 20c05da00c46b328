"""How a window's motion follows its actions, and after how many steps."""

import cv2
import numpy as np
from numpy.typing import NDArray

_LAGS = 2  # Steps, either way.
_SIDE = 32
_WIDEST = 64  # Numbers of an action that are looked at.


def response(frames: NDArray[np.uint8], actions: NDArray) -> NDArray[np.float64]:
    """`[lags, A, M]`: how changes of `[T-1, A]` actions go with changes of motion."""
    motion = _standardised(np.diff(_motion(frames), axis=0)[_LAGS:-_LAGS])
    changes = np.diff(actions[:, :_WIDEST].astype(np.float64), axis=0)
    shifted = (changes[lag : lag + len(motion)] for lag in range(2 * _LAGS + 1))
    return np.stack([_standardised(each).T @ motion / len(motion) for each in shifted])


def agreement(responses: NDArray[np.float64]) -> NDArray[np.float64]:
    """`[W, 3]`: how well each window shows the response that all have on average.

    First at that response's own lag, and then how much less a step to either side.
    """
    usual = responses.mean(0)
    lag = int(np.square(usual).sum((1, 2)).argmax())
    fits = np.einsum("wlam,am->wl", responses, usual[lag])
    beside = np.clip([lag - 1, lag + 1], 0, 2 * _LAGS)
    return np.hstack([fits[:, [lag]], fits[:, [lag]] - fits[:, beside]])


def _motion(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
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


def _standardised(series: NDArray) -> NDArray[np.float64]:
    spread = series.std(0)
    return (series - series.mean(0)) / np.where(spread > 0, spread, 1)
