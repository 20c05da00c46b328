"""What can be said of a window with no model: its pixels, motion and actions."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import CONTEXT
from wmaudit.audit.windows import Clip, Window

_GRID = (4, 4)
_ACTION_BINS = 18  # Atari's full set. Larger sets share bins.


def blind_features(windows: Sequence[Window]) -> NDArray[np.float64]:
    """`[W, D]` features. Each row depends on its own window alone."""
    return np.stack([_describe(window.clip) for window in windows])


def _describe(clip: Clip) -> NDArray[np.float64]:
    count, height, width, _ = clip.frames.shape
    strip = np.ascontiguousarray(clip.frames).reshape(count * height, width, 3)
    colour_mean, colour_std = cv2.meanStdDev(strip)
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY).reshape(count, height, width)
    frames = grey.astype(np.float32)
    motion = np.abs(np.diff(frames, axis=0))
    per_step = motion.mean((1, 2))
    changes = [
        per_step.mean(),
        per_step.std(),
        per_step.max(),
        np.square(motion).mean(),
        100 * np.mean(motion > 0),
        np.abs(frames[2:] - frames[:-2]).mean(),
        np.abs(frames[CONTEXT:] - frames[CONTEXT - 1]).mean(),
        frames.std(0).mean(),
        np.abs(np.diff(frames, axis=1)).mean(),
        np.abs(np.diff(frames, axis=2)).mean(),
    ]
    return np.concatenate(
        [
            colour_mean.ravel(),
            colour_std.ravel(),
            _pooled(frames.mean(0)),
            np.log(0.01 + np.concatenate([changes, _pooled(motion.mean(0))])),
            *_describe_actions(clip.actions),
        ]
    )


def _describe_actions(actions: NDArray) -> list[NDArray]:
    changes = np.diff(actions, axis=0)
    if actions.ndim == 2:
        return [actions.mean(0), actions.std(0), np.abs(changes).mean(0)]
    counts = np.bincount(actions % _ACTION_BINS, minlength=_ACTION_BINS)
    variety = np.array([np.mean(changes == 0), np.count_nonzero(counts)])
    return [counts / len(actions), variety]


def _pooled(image: NDArray) -> NDArray:
    return cv2.resize(image, _GRID, interpolation=cv2.INTER_AREA).ravel()
