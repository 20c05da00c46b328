"""Makes an attack of someone's own function."""

from collections.abc import Callable, Iterable
from typing import Any

from wmaudit.audit.attacks.base import Attack, Scored, Task
from wmaudit.audit.attacks.columns import Column
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.attacks.stepwise import by_horizon, over_windows
from wmaudit.audit.models.checked import checked_result
from wmaudit.audit.models.user_code import user_code
from wmaudit.core.errors import UserError
from wmaudit.core.world_model import Ability


def make_attack(
    name: str,
    score: Callable[..., Any],
    needs: Iterable[Ability] = (),
    description: str = "",
) -> Attack:
    """An attack that gets the built-in ones' calibration, tests, columns and figures.

    Args:
        name: In small letters, digits and underscores.
        score: Of the model, `[B, T, ...]` frames, their actions, `[B]` seeds, and any
            `vectors` that the model declares. It gives `[B]` scores, or `[B, T-1]`, one
            for each frame after the first. Lower means "member". It is averaged over
            several seeds.
        needs: It is skipped for a model that lacks any of these.
        description: A sentence for the report.
    """
    wanted = frozenset(needs if isinstance(needs, Iterable) else [needs])
    if not wanted <= set(Ability):
        raise UserError(f"needs takes some of {', '.join(map(str, Ability))}.")

    def losses(model: Any, batch: Batch, draws: int) -> list[Any]:
        found = []
        for draw in range(draws):
            inputs = batch.frames.copy(), batch.actions.copy(), batch.seeds(draw)
            with user_code(f"The attack {name}"):
                result = score(model.inner, *inputs, **batch.extras(model))
            shape = batch.actions.shape[: 2 if getattr(result, "ndim", 1) == 2 else 1]
            found.append(
                checked_result(f"The attack {name}", result, shape, "[B] or [B, T-1]")
            )
        return found

    def scored(task: Task) -> Scored:
        values = over_windows(name, losses, task)
        if values.ndim == 1:
            return Scored({Column(name): values}, {})
        return Scored(by_horizon(name, values, task.sample.span), {})

    return Attack(name, scored, description, wanted)
