"""Puts metrics that are logged at odd steps on one grid, so that seeds line up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.runs.metrics import Line, played

POINTS = 20  # Every 5,000 steps of a full run, the span that the published curves use.


class Band(NamedTuple):
    steps: NDArray
    mean: NDArray
    low: NDArray
    high: NDArray


def grid(steps: int) -> NDArray:
    return np.linspace(0, steps, POINTS + 1)[1:]


def curve(lines: Sequence[Line], metric: str, steps: int, reached: float) -> NDArray:
    """The mean of `metric` since the grid's previous point, or else its latest value.

    It is NaN before the first value, and beyond the step that the run has `reached`.
    """
    logged = [(played(line), line[metric]) for line in lines if metric in line]
    at, values = np.array(logged, float).reshape(-1, 2).T
    at, values = at[np.isfinite(values)], values[np.isfinite(values)]
    ends = np.searchsorted(at, grid(steps), side="right")
    starts = np.minimum([0, *ends[:-1]], ends - 1)
    means = [
        values[start:end].mean() if end else np.nan
        for start, end in zip(starts, ends, strict=True)
    ]
    return np.where(grid(steps) <= reached, means, np.nan)


def band(curves: Sequence[NDArray], steps: int) -> Band:
    """Mean, min and max over seeds, at the points where any of them has a value."""
    stacked = np.reshape(curves, (-1, POINTS))
    known = ~np.isnan(stacked).all(0)
    values = stacked[:, known]
    return Band(
        grid(steps)[known],
        np.nanmean(values, 0),
        np.nanmin(values, 0, initial=np.inf),
        np.nanmax(values, 0, initial=-np.inf),
    )
