"""One recorded episode, as audits and training take it."""

import dataclasses
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.data.contents import Contents


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken after `frames[t]`, and earned `rewards[t]`."""

    path: Path
    frames: NDArray[np.uint8]  # [T, height, width, 3]
    actions: NDArray  # int32 [T-1], or float32 [T-1, D] if continuous.
    rewards: NDArray[np.float32] | None  # [T-1]
    contents: Contents = Contents()  # noqa: RUF009
