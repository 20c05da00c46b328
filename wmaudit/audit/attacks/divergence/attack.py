"""Eq. 3 of "Imagined Memorisation": how near a rollout comes to recorded play."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.base import Attack, Examples, Scored, Task
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.result import HORIZONS, POLICIES
from wmaudit.core.world_model import Ability

_NAME = "divergence"


def columns(distance: NDArray[np.float64]) -> Columns:
    """Scores from `[W, POLICIES, HORIZONS]` distances, and their mean over policies."""
    scores: Columns = {}
    for h, horizon in enumerate(HORIZONS):
        scores[Column(_NAME, horizon)] = distance[:, :, h].mean(1)
        for p, policy in enumerate(POLICIES):
            scores[Column(_NAME, horizon, policy)] = distance[:, p, h]
    return scores


def _score(task: Task) -> Scored:
    from wmaudit.audit.attacks.divergence.search import search

    found = search(task)
    return Scored(columns(found["distance"].min(1)), found)


def _examples(*arguments: Any) -> Examples:
    from wmaudit.audit.attacks.examples import matches

    return matches(_NAME, *arguments)


DIVERGENCE = Attack(
    _NAME,
    _score,
    "How near the frames imagined under made-up actions come to any recorded sequence.",
    needs=frozenset([Ability.DECODE]),
    searches=True,
    examples=_examples,
)
