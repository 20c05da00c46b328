"""`best`: the scores that earn their place, as one.

The rule is fixed and sees no label, so a permutation test of it stays exact.
docs/attacks.md says how it was chosen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import scale

from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.calibration.base import Given, logarithm
from wmaudit.audit.calibration.blind import by_regression
from wmaudit.data.ledger import MIN_UNITS

_WEIGHTS = {Column("surprise"): 4.0, Column("latent"): 2.0, Column("loss"): 1.0}


class Combined(NamedTuple):
    values: NDArray[np.float64]  # [W], in standard deviations.
    parts: tuple[str, ...]


def combine(given: Given, others: Columns) -> Combined:
    """`others` are the scores that are no attack of their own."""
    scores = given.headlines | others
    weights = _weights(given, scores)
    table = np.stack([scores[column] for column in weights])
    rows = ~np.isnan(table[0])
    expected = [
        np.mean([logarithm(each[column][rows]) for each in references], 0)
        for column in weights
        if (references := [each for each in given.references if column in each])
    ]
    if len(np.unique(given.units)) < MIN_UNITS:
        residuals = np.stack([logarithm(each) for each in table[:, rows]])
    else:
        residuals = by_regression(
            table[:, rows],
            given.features[rows],
            given.units[rows],
            given.seed,
            expected,
        )
    values = np.full(len(rows), np.nan)
    values[rows] = scale(scale(residuals.T) @ list(weights.values()))
    return Combined(values, tuple(column.attack for column in weights))


def _weights(given: Given, scores: Columns) -> dict[Column, float]:
    """Other attacks only dilute the one-step losses, and a search is the last resort."""
    whole = [c for c in given.headlines if c.attack not in given.searching]
    for weights in (_WEIGHTS, dict.fromkeys(whole, 1.0)):
        if found := {
            c: w for c, w in weights.items() if c in scores and np.ptp(scores[c])
        }:
            return found
    return {list(given.headlines)[-1]: 1.0}
