"""Which members stand out: each one's rank among the non-members."""

import collections

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import Exposure
from wmaudit.stats.estimates import LEVEL
from wmaudit.stats.separation import rank_p_values


def ranked(
    sample: Sample, best: NDArray, recited: NDArray[np.bool_]
) -> dict[int, Exposure]:
    """By the row of each one's window. Recitals come first, and then the lowest scores."""
    infos = [window.info for window in sample.windows]
    _, non_members = Units.tested(infos).sides(best)
    rows = collections.defaultdict(list)
    for row in np.lexsort((best, ~recited)).tolist():
        if infos[row].member and not infos[row].canary:
            rows[infos[row].unit].append(row)
    scores = np.array([np.nanmean(best[own]) for own in rows.values()])
    found = {}
    for own, score, p_value in zip(
        rows.values(), scores, rank_p_values(scores, non_members), strict=True
    ):
        first, *rest = dict.fromkeys(infos[row].place.source for row in own)
        found[own[0]] = Exposure(
            window=infos[own[0]],
            score=float(score),
            p_value=float(p_value) if len(non_members) else None,
            recited=bool(recited[own[0]]),
            exposed=bool(recited[own[0]] or p_value <= LEVEL),
            others=(*sorted(rest), *sample.copies.get(first, ())),
        )
    return dict(sorted(found.items(), key=lambda x: (not x[1].recited, x[1].score)))
