"""Intervals for data that is independent only from one cluster to the next."""

import numpy as np
from scipy import stats

from wmaudit.stats.estimates import LEVEL, Estimate


def jackknife(value: float, *left_out: float) -> Estimate:
    """Student's interval, from a figure and its values with each cluster left out.

    There is none for a figure that rests on a single cluster, or
    that no cluster moves: its spread says nothing."""
    if np.isnan(value):
        return Estimate(None)
    clusters = len(left_out)
    if not clusters or not np.ptp(left_out) > 0:
        return Estimate(float(value))
    reach = (
        stats.t.ppf(1 - LEVEL / 2, clusters - 1)
        * np.std(left_out)
        * (clusters - 1) ** 0.5
    )
    return Estimate(float(value), (float(value - reach), float(value + reach)))
