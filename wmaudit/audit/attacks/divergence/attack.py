"""Eq. 3 of "Imagined Memorisation": how near a rollout comes to recorded play."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.base import Attack, Examples, Scored, Task
from wmaudit.audit.attacks.columns import Columns, at_each_horizon
from wmaudit.audit.result import POLICIES
from wmaudit.audit.span import Span
from wmaudit.core.world_model import Ability

_NAME = "divergence"


def columns(distance: NDArray[np.float64], span: Span) -> Columns:
    """Scores from `[W, POLICIES, horizons]` distances, and their mean over policies."""
    scores: Columns = {}
    for h, column in enumerate(at_each_horizon(_NAME, span)):
        scores[column] = distance[:, :, h].mean(1)
        for p, policy in enumerate(POLICIES):
            scores[column._replace(policy=policy)] = distance[:, p, h]
    return scores


def _score(task: Task) -> Scored:
    from wmaudit.audit.attacks.divergence.search import search

    found = search(task)
    return Scored(columns(found["distance"].min(1), task.sample.span), found)


def _examples(*arguments: Any) -> Examples:
    from wmaudit.audit.attacks.examples import matches

    return matches(_NAME, *arguments)


DIVERGENCE = Attack(
    _NAME,
    _score,
    "How near the frames imagined under made-up actions come to any recorded sequence.",
    needs=frozenset([Ability.DECODE]),
    searches=True,
    needs_actions=True,
    examples=_examples,
)
