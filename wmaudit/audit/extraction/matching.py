"""Checks drawings against the data, members and non-members alike."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.rollouts import in_batches
from wmaudit.audit.extraction.prompts import Images, Prompt, thumbnails
from wmaudit.audit.protocols.windows import Window

_RIVAL = (
    3  # The nearest unit but so many gives the scale, so that a twin hides nothing.
)
_ROUNDING = 255.0**-2  # One grey level, squared.
_FRAMES_AT_ONCE = 2048


def to_windows(
    drawn: Mapping[Prompt, Images], windows: Sequence[Window]
) -> dict[Prompt, NDArray[np.float32]]:
    """For `[N, ...]` thumbnails, `[N, W]` distances to each window's nearest frame."""
    length = len(windows[0].clip)
    found: dict[Prompt, list[NDArray]] = {prompt: [] for prompt in drawn}
    for rows in in_batches(len(windows), max(1, _FRAMES_AT_ONCE // length)):
        real = np.concatenate([thumbnails(windows[row].clip.frames) for row in rows])
        for prompt, each in drawn.items():
            apart = distances(prompt, each, real)
            found[prompt].append(apart.reshape(len(each), len(rows), length).min(2))
    return {prompt: np.hstack(parts) for prompt, parts in found.items()}


def distances(prompt: Prompt, drawn: Images, real: Images) -> NDArray[np.float32]:
    """`[drawn, real]` root mean squares, of the part that the prompt hid."""
    a, b = prompt.features(drawn), prompt.features(real)
    squares = np.square(a).sum(1)[:, None] + np.square(b).sum(1) - 2 * a @ b.T
    return np.sqrt(squares / a.shape[1] + _ROUNDING)


def relative(to_units: NDArray) -> NDArray:
    """`[N, U]` distances, over each drawing's distance to other units.

    A blank frame, or a background that all share, is near to many and so counts for none.
    """
    return to_units / np.sort(to_units)[:, [min(_RIVAL, to_units.shape[1] - 1)]]
