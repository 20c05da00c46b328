"""Names for the scores that each window gets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.span import Span

# In place of a horizon: the whole rollout, however long it is.
WHOLE = -1


class Column(NamedTuple):
    """`Column(attack)` is that attack's headline score."""

    attack: str
    horizon: int = WHOLE
    policy: str | None = None
    calibration: str | None = None

    def steps(self, span: Span) -> int:
        return span.horizon if self.horizon == WHOLE else self.horizon

    def name(self, span: Span) -> str:
        parts = (self.attack, self.policy, f"h{self.steps(span)}", self.calibration)
        return "_".join(filter(None, parts))


def at_each_horizon(attack: str, span: Span) -> list[Column]:
    return [Column(attack, horizon) for horizon in (*span.horizons[:-1], WHOLE)]


# Each holds one score per window, or NaN where divergence passed a window over.
Columns = dict[Column, NDArray[np.float64]]


def headlines(scores: Columns) -> list[Column]:
    return [column for column in scores if column == Column(column.attack)]


# The combined score. Like a calibration, it is made from the attacks' own.
BEST = Column("best")

# The error of a rollout, in pixels or else in embeddings. It is no attack.
PREDICTION = "prediction"
# The horizon of a column that holds `[W, steps]` errors, in which recitals are sought.
EACH_STEP = 0
