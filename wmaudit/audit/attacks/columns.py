"""Names for the scores that each window gets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import HORIZON


class Column(NamedTuple):
    """`Column(attack)` is that attack's headline score."""

    attack: str
    horizon: int = HORIZON
    policy: str | None = None
    calibration: str | None = None

    @property
    def name(self) -> str:
        parts = (self.attack, self.policy, f"h{self.horizon}", self.calibration)
        return "_".join(filter(None, parts))


# Each holds one score per window, or NaN where divergence passed a window over.
Columns = dict[Column, NDArray[np.float64]]


def headlines(scores: Columns) -> list[Column]:
    return [column for column in scores if column == Column(column.attack)]


# The squared pixel error of one rollout. It is no attack, and every model that decodes
# gets it.
PREDICTION = "prediction"
# The horizon of a column that holds `[W, steps]` errors, in which recitals are sought.
EACH_STEP = 0
