"""What an agent is handed, so that a run can change how it learns without editing it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from wmaudit.data.samplers import FromReplay, Samplers
from wmaudit.nets.compute import Compute, Params
from wmaudit.training.linear_prior import LinearPrior
from wmaudit.training.optimiser import adam

# Of weights, a batch and a key: each example's loss, and whatever else it found.
# The examples lie along the leading axis of every array in the batch.
Loss = Callable[[Params, Any, PRNGKeyArray], tuple[Float[Array, " B"], Any]]
Gradient = Callable[[Loss, Params, Any, PRNGKeyArray], tuple[Params, Any]]


def mean_gradient(
    loss: Loss, params: Params, batch: Any, key: PRNGKeyArray
) -> tuple[Params, Any]:
    def mean(params: Params) -> tuple[Array, Any]:
        each, found = loss(params, batch, key)
        return each.mean(), found

    return jax.grad(mean, has_aux=True)(params)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Toolkit:
    """Hashable, like the agent that holds it."""

    # With `adam`'s arguments.
    optimiser: Callable[..., optax.GradientTransformation] = adam
    gradient: Gradient = mean_gradient
    samplers: Samplers = dataclasses.field(default_factory=FromReplay)
    prior: LinearPrior | None = None
    compute: Compute = dataclasses.field(default_factory=Compute)
