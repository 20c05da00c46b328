"""What can be said of windows with no model: pixels, motion, actions and length."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.inference import timing
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.core.specs import ActionSpec, Continuous, Discrete

GROUP_SIZE = "the size of their groups"
_GRID = (4, 4)
_ACTION_BINS = 18  # Atari's full set. Larger sets share bins.
_FLICKER = 2  # A change of so many levels in 255 is no motion.


class Description(NamedTuple):
    """Of one window, from its content alone; or of many, along a leading axis."""

    appearance: NDArray[np.float64]
    response: NDArray[np.float64]  # See `timing.response`.
    # Each step's squared error in repeating the frame before, and the context's last.
    step_baseline: NDArray[np.float64]
    rollout_baseline: NDArray[np.float64]
    changes: NDArray[np.bool_]


class Features(NamedTuple):
    described: Description
    # `[W, D]`, for each cause that alone can move a score. The control tests each apart.
    causes: dict[str, NDArray[np.float64]]

    @property
    def table(self) -> NDArray[np.float64]:
        return np.hstack([self.described.appearance, *self.causes.values()])


def features_of(
    windows: Sequence[Window], descriptions: Sequence[Description]
) -> Features:
    described = Description(*map(np.array, zip(*descriptions, strict=True)))
    causes = {
        "length": np.log([window.lengths[:1] for window in windows]),
        GROUP_SIZE: np.log([window.lengths[1:] for window in windows]),
        "action timing": timing.agreement(described.response),
    }
    return Features(described, causes)


def describe(window: Window, spec: ActionSpec) -> Description:
    frames, actions, context = window.clip.frames, window.clip.actions, window.context
    if window.clip.stride > 1 and spec.size:
        actions = actions[:, 0]
    rows = np.ascontiguousarray(frames).reshape(len(frames), -1)
    held = np.broadcast_to(rows[context - 1], rows[context:].shape)
    discrete = isinstance(spec, Discrete)
    vectors = np.eye(_ACTION_BINS)[actions % _ACTION_BINS] if discrete else actions
    return Description(
        np.concatenate(
            [_appearance(window.clip, context), *_describe_actions(actions, spec)]
        ),
        timing.response(frames, vectors),
        _squared_error(rows[1:], rows[:-1]),
        _squared_error(rows[context:], held),
        np.array(np.ptp(rows, axis=0).max() > _FLICKER),
    )


def _squared_error(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> NDArray[np.float64]:
    sums = [cv2.norm(x, y, cv2.NORM_L2SQR) for x, y in zip(a, b, strict=True)]
    return np.array(sums) / (a.shape[1] * 255**2)


def _appearance(clip: Clip, context: int) -> NDArray[np.float64]:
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
        _mean(np.abs(frames[2:] - frames[:-2])),
        np.abs(frames[context:] - frames[context - 1]).mean(),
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
        ]
    )


def _describe_actions(actions: NDArray, spec: ActionSpec) -> list[NDArray]:
    changes = np.diff(actions, axis=0)
    if isinstance(spec, Continuous):
        return [actions.mean(0), actions.std(0), _mean(np.abs(changes), 0)]
    counts = np.bincount(actions % _ACTION_BINS, minlength=_ACTION_BINS)
    variety = np.array([_mean(changes == 0), np.count_nonzero(counts)])
    return [counts / len(actions), variety]


def _mean(values: NDArray, axis: int | None = None) -> NDArray:
    """Zero if there are none, as a window of two frames has no change of a change."""
    return values.mean(axis) if len(values) else values.sum(axis)


def _pooled(image: NDArray) -> NDArray:
    return cv2.resize(image, _GRID, interpolation=cv2.INTER_AREA).ravel()
