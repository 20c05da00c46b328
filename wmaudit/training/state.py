"""The pytrees that pass between the training loop and an agent."""

from typing import Any, NamedTuple

import jax
from jaxtyping import Array, Bool, PRNGKeyArray

from wmaudit.core.specs import FRAME, Observation
from wmaudit.nets.compute import Params

Metrics = dict[str, Array]


class Learner(NamedTuple):
    """All that updates change."""

    params: Params  # By network. Audits read `params["world_model"]`.
    optimisers: dict[str, Any]
    statistics: dict[str, Any]  # Moving averages, the slow critic among them.
    key: PRNGKeyArray


class Seen(NamedTuple):
    """What an agent has to act on, with the batch on the leading axis."""

    observation: Observation
    first: Bool[Array, " B"]
    previous_action: Array  # As it was played; meaningless where `first`.

    @property
    def frame(self) -> Array:
        return self.observation[FRAME]


def swap_time_and_batch(tree: Any) -> Any:
    return jax.tree.map(lambda x: x.swapaxes(0, 1), tree)
