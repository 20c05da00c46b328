"""Eq. 2 of "Imagined Memorisation": the loss of each frame, given those before it."""

from typing import Any

from wmaudit.audit.attacks.base import Attack
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.attacks.stepwise import each_draw, stepwise
from wmaudit.core.world_model import Ability


def _one_step(name: str, ability: Ability, description: str) -> Attack:
    (method,) = ability.value

    def losses(model: Any, batch: Batch, draws: int) -> Any:
        return each_draw(model, getattr(model, method), batch, draws)

    return stepwise(name, losses, [ability], description=description, one_step=losses)


LOSS = _one_step(
    "loss",
    Ability.LIKELIHOOD,
    "How badly the model predicts each frame from those before it.",
)
LATENT = _one_step(
    "latent",
    Ability.LATENT_LOSS,
    "The error of one-step prediction in the model's own latent space, with no decoder.",
)


def _surprise(model: Any, batch: Batch, draws: int) -> Any:
    return each_draw(model, model.surprise, batch, draws)


# It goes with the latent attack, and is tested only as a part of the combined score.
SURPRISE = stepwise("surprise", _surprise, [Ability.SURPRISE])
