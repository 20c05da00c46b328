"""What a calibration is."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.columns import Columns


class Given(NamedTuple):
    """All that a calibration may look at."""

    headlines: Columns
    searching: Collection[str]  # The attacks that score only some windows.
    references: Sequence[Columns]
    features: NDArray  # [W, D]
    units: NDArray[np.integer]  # [W]
    seed: int


class Calibration(NamedTuple):
    name: str
    title: str
    description: str
    calibrate: Callable[
        [Given], Columns
    ]  # Those of the headlines that the data allows.
    uses_references: bool = False


def logarithm(scores: NDArray) -> NDArray[np.float64]:
    """Nearer normal. A loss may hold any constant, so its zero is estimated."""
    above = scores - scores.min()
    return np.log1p(above / (np.median(above) / 2 or above.max() or 1))
