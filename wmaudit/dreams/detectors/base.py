"""What a detector is."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from wmaudit.core.errors import UserError


class Imagination(NamedTuple):
    """A batch of rollouts, with time on the leading axis."""

    agent: Any  # A `training.agent.Agent`, whose `model` is a `Dynamics`.
    params: Any  # All the agent's; the model's are `params["world_model"]`.
    start: Any  # [B]: the latent of the last real frame.
    latents: Any  # [H, B]
    longer: Any  # [H + 1, B]: the same, and one step more.


@dataclasses.dataclass(frozen=True, eq=False)
class Detector:
    name: str
    score: Callable[[Imagination], Any]  # `[H, B]` scores. It is traced by `jax.jit`.
    title: str = ""  # For tables; by default its name.
    of_prior: bool = False  # It needs the Linear Prior, and flags by its threshold.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise UserError(
                f"A detector's name goes into columns, so {self.name!r} will not do. "
                "Use up to 40 small letters, digits and underscores."
            )

    @property
    def label(self) -> str:
        return self.title or self.name
