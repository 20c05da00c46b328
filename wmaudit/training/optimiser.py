"""Adam after a global-norm clip, which every agent trains with."""

from collections.abc import Callable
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


def adam(
    settings: AdamSettings,
    weight_decay: float = 0.0,
    decayed: Callable[[Any], Any] | None = None,
) -> optax.GradientTransformation:
    """`decayed` marks the parameters that decoupled weight decay applies to."""
    rate, epsilon = settings.learning_rate, settings.adam_epsilon
    return optax.chain(
        optax.clip_by_global_norm(settings.clip_norm),
        optax.adamw(rate, eps=epsilon, weight_decay=weight_decay, mask=decayed)
        if weight_decay
        else optax.adam(rate, eps=epsilon),
    )


def descend(
    optimiser: optax.GradientTransformation, params: Params, state: Any, grads: Params
) -> tuple[Any, Any]:
    """The parameters and the optimiser's state after one step."""
    updates, state = optimiser.update(grads, state, params)
    return optax.apply_updates(params, updates), state
