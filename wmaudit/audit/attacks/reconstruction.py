"""Eq. 1 of "Imagined Memorisation": LPIPS of the rollout under the true actions."""

import functools
from typing import Any

from wmaudit.audit.attacks import embeddings, rollouts
from wmaudit.audit.attacks.base import Attack, Examples
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.attacks.stepwise import stepwise
from wmaudit.core.world_model import Ability

_NAME = "reconstruction"


def _losses(model: Any, batch: Batch, draws: int) -> Any:
    from wmaudit.nets.perceptual import distance, embed

    truth = embed(batch.frames[:, batch.context :])
    imagined = (rollouts.imagine(model, batch, None, draw) for draw in range(draws))
    return [distance(embed(each), truth) for each in imagined]


def _examples(*arguments: Any) -> Examples:
    from wmaudit.audit.attacks.examples import filmstrips

    return filmstrips(_NAME, *arguments)


RECONSTRUCTION = stepwise(
    _NAME,
    _losses,
    [Ability.DECODE],
    description="How far the frames imagined under the true actions are from the true "
    "ones, by LPIPS, a perceptual distance.",
    examples=_examples,
    fallback=Attack(
        _NAME,
        functools.partial(embeddings.score, _NAME),
        "How far the embeddings predicted under the true actions are from those of the "
        "true frames, by the model's own distance.",
        frozenset([Ability.EMBED]),
    ),
)
