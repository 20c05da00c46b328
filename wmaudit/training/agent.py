"""What the training loop needs of an agent."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, Int, PRNGKeyArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import Specs
from wmaudit.data.replay import Replay
from wmaudit.data.rewards import Result
from wmaudit.data.samplers import Sampler
from wmaudit.data.steps import Steps
from wmaudit.nets.compute import Params
from wmaudit.runs.config import RunConfig
from wmaudit.training.dynamics import Actions, Dynamics, Frames, Latent, Rollout
from wmaudit.training.state import Learner, Metrics, Seen
from wmaudit.training.toolkit import Toolkit


class Phase(NamedTuple):
    """A kind of update, and when it runs."""

    name: str
    sample: Sampler  # One of the toolkit's.
    update: Callable[..., tuple[Learner, Metrics]]  # Of the learner and a batch.
    start: int = 0  # Not in this many first steps,
    rows_needed: int = 1  # nor before play has this many members in a row (up to 128).
    every: int = 1  # Then at the multiples of this,
    repeats: int = 1  # this many times.
    # In play, runs before the repeats, on the weights, the replay and its number of rows.
    # `sample` then draws from the replay that it returns.
    prepare: Callable[[Params, Replay, Int[Array, ""]], Replay] | None = None
    # Further arguments of `update`: arrays to be neither compiled in nor saved.
    constants: Callable[[], tuple[Any, ...]] = tuple


@dataclasses.dataclass(frozen=True)
class Agent(abc.ABC):
    """Hashable, and all pure functions. Continuous actions reach it on [-1, 1]."""

    config: RunConfig
    specs: Specs
    toolkit: Toolkit

    @property
    @abc.abstractmethod
    def phases(self) -> tuple[Phase, ...]:
        """Unless `config.plays`, only the world model's, with no wait for play."""

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> Learner: ...

    @abc.abstractmethod
    def act(
        self,
        params: Params,
        memory: Any,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[Any, Array]:
        """The next memory, and an action for each of the batch."""

    def init_memory(self, batch: int) -> Any:
        """What `act` carries from step to step, with the batch on the leading axis."""
        return ()

    @property
    def random_steps(self) -> int:
        """How many of the first steps are played at random."""
        return 0

    def timing(self, rows: Steps, before: Result) -> Steps:
        """On the host, puts rewards and ends in the rows that it learns them from."""
        return rows

    def learnt_reward(self, reward: Any) -> Any:
        """What the world model is taught to predict of a game's reward."""
        return reward

    @property
    def model(self) -> Dynamics:
        """What audits and dreams use, with the weights `params["world_model"]`."""
        raise UserError(f"The agent {self.config.agent} has no world model.")

    def rollout_after(
        self,
        params: Params,
        frames: Frames,
        actions: Actions,
        horizon: int,
        key: PRNGKeyArray,
    ) -> tuple[Latent, Rollout]:
        """The last frame's latent, and what the policy imagines from it, as in training.

        `params` as `compute.cast` left them.
        """
        raise UserError(f"The agent {self.config.agent} does not imagine.")
