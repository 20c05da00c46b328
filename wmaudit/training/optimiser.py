"""Adam after a global-norm clip, which every agent trains with."""

from typing import Any, Protocol

import optax

from wmaudit.nets.compute import Params


class AdamSettings(Protocol):
    @property
    def learning_rate(self) -> float: ...

    @property
    def adam_epsilon(self) -> float: ...

    @property
    def clip_norm(self) -> float: ...


def adam(settings: AdamSettings) -> optax.GradientTransformation:
    return optax.chain(
        optax.clip_by_global_norm(settings.clip_norm),
        optax.adam(settings.learning_rate, eps=settings.adam_epsilon),
    )


def descend(
    optimiser: optax.GradientTransformation, params: Params, state: Any, grads: Params
) -> tuple[Any, Any]:
    """The parameters and the optimiser's state after one step."""
    updates, state = optimiser.update(grads, state, params)
    return optax.apply_updates(params, updates), state
