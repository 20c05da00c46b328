"""What an audit's guesses show about differential privacy's ε."""

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import Epsilon
from wmaudit.stats import epsilon
from wmaudit.stats.estimates import LEVEL


def lower_bound(sample: Sample, best: NDArray, seed: int) -> Epsilon | None:
    """The greater of the ordinary units' bound and the canaries', which share the level."""
    infos, rng = [window.info for window in sample.windows], np.random.default_rng(seed)
    stamped = Units.of(infos, [info.canary for info in infos])
    sets = [(Units.tested(infos), sample.holdout), (stamped, 0.5)]
    sets = [(units, holdout) for units, holdout in sets if units.fewest]
    bounds = []
    for units, holdout in sets:
        if holdout is None:
            fair = epsilon.redrawn(units.labels, rng)
        else:
            fair = epsilon.thinned(units.member, holdout, rng)
        scores, member = units.means(best)[fair], units.member[fair]
        bounds.append(
            Epsilon(
                lower_bound=epsilon.lower_bound(scores, member, LEVEL / len(sets), rng),
                delta=epsilon.DELTA,
                units=len(fair),
                canaries=units is stamped,
                neighbours="replace" if holdout is None else "add_or_remove",
            )
        )
    return max(bounds, key=lambda each: each.lower_bound, default=None)
