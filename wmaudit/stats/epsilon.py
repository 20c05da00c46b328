"""A lower bound on differential privacy's ε from one training run.

After Steinke, Nasr and Jagielski, "Privacy Auditing with One (1) Training Run" (2023).
Their bound holds only if a fair coin put each audited unit into training.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from wmaudit.stats.permutation import Labels

DELTA = 1e-5
# The shares of units that are guessed to be members, and to be non-members.
_GUESSES = ((0.5, 0.5), (0.25, 0.25), (0.1, 0.1), (0.25, 0), (0.1, 0))
_MOST = 30.0


def from_guesses(units: int, guesses: int, right: int, level: float) -> float:
    """The largest ε that so many right guesses rule out (their Corollary 5.4)."""

    def excess(epsilon: float) -> float:
        chances = stats.binom.pmf(
            np.arange(guesses + 1), guesses, special.expit(epsilon)
        )
        slopes = chances[:right][::-1].cumsum() / np.arange(1, right + 1)
        return chances[right:].sum() + 2 * units * DELTA * slopes.max(initial=0) - level

    return float(optimize.brentq(excess, 0, _MOST)) if excess(0) < 0 else 0.0


def lower_bound(
    scores: NDArray, member: NDArray[np.bool_], level: float, rng: np.random.Generator
) -> float:
    """From units of a fair coin, lower meaning "member". The tries share the `level`."""
    count = len(scores)
    ranked = member[np.lexsort((rng.random(count), scores))]
    bounds = []
    for shares in _GUESSES:
        low, high = (int(share * count) for share in shares)
        right = int(ranked[:low].sum() + (~ranked[count - high :]).sum())
        bounds.append(from_guesses(count, low + high, right, level / len(_GUESSES)))
    return max(bounds)


def thinned(
    member: NDArray[np.bool_], holdout: float, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Some units, among which a coin that withheld with this chance is fair."""
    chance = np.where(member, 1 - holdout, holdout)
    return np.flatnonzero(rng.random(len(member)) * chance < min(holdout, 1 - holdout))


def redrawn(labels: Labels, rng: np.random.Generator) -> NDArray[np.intp]:
    """The same for sides of fixed sizes: a new fair coin picks the side of each draw."""
    chosen = []
    for stratum in range(len(labels.sizes)):
        inside, outside = (
            rng.permutation(np.flatnonzero(side & (labels.stratum == stratum)))
            for side in (labels.member, ~labels.member)
        )
        heads = rng.random(min(len(inside), len(outside))) < 0.5
        chosen += [*inside[: heads.sum()], *outside[: (~heads).sum()]]
    return np.array(chosen, np.intp)
