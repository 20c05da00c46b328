"""How a window's motion follows its actions, and after how many steps."""

import numpy as np
from numpy.typing import NDArray

from wmaudit.data.motion import motion

_LAGS = 2  # Steps, either way.
_WIDEST = 64  # Numbers of an action that are looked at.


def response(frames: NDArray[np.uint8], actions: NDArray) -> NDArray[np.float64]:
    """`[lags, A, M]`: how changes of `[T-1, A]` actions go with changes of motion."""
    changes = np.diff(actions[:, :_WIDEST].astype(np.float64), axis=0)
    if not changes[2 * _LAGS :].size:  # There are no actions, or too few steps.
        return np.zeros((2 * _LAGS + 1, 1, 1))
    moved = _standardised(np.diff(motion(frames), axis=0)[_LAGS:-_LAGS])
    shifted = (changes[lag : lag + len(moved)] for lag in range(2 * _LAGS + 1))
    return np.stack([_standardised(each).T @ moved / len(moved) for each in shifted])


def agreement(responses: NDArray[np.float64]) -> NDArray[np.float64]:
    """`[W, 3]`: how well each window shows the response that all have on average.

    First at that response's own lag, and then how much less a step to either side.
    """
    usual = responses.mean(0)
    lag = int(np.square(usual).sum((1, 2)).argmax())
    fits = np.einsum("wlam,am->wl", responses, usual[lag])
    beside = np.clip([lag - 1, lag + 1], 0, 2 * _LAGS)
    return np.hstack([fits[:, [lag]], fits[:, [lag]] - fits[:, beside]])


def _standardised(series: NDArray) -> NDArray[np.float64]:
    spread = series.std(0)
    return (series - series.mean(0)) / np.where(spread > 0, spread, 1)
