"""What the training loop needs of an agent."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt8

from wmaudit.data.replay import Replay
from wmaudit.models.dynamics import Actions, Dynamics, Frames, Latent, Rollout
from wmaudit.nets.compute import Params

Metrics = dict[str, Array]


class Learner(NamedTuple):
    """All that updates change."""

    params: Params  # By network. Audits read `params["world_model"]`.
    optimisers: dict[str, Any]
    statistics: dict[str, Any]  # Moving averages, the slow critic among them.
    key: PRNGKeyArray


class Seen(NamedTuple):
    """What an agent has to act on."""

    frame: UInt8[Array, "B height width 3"]
    first: Bool[Array, " B"]
    previous_action: Int[Array, " B"]  # As it was played; meaningless where `first`.


class Phase(NamedTuple):
    """A kind of update, and when it runs."""

    name: str
    sample: Callable[[Replay, PRNGKeyArray], Any]  # A batch, on the leading axis.
    update: Callable[..., tuple[Learner, Metrics]]  # Of the learner and a batch.
    start: int  # Not in this many first steps,
    rows_needed: int  # nor before replay has this many members in a row (up to 128).
    every: int = 1  # Then at the multiples of this,
    repeats: int = 1  # this many times.
    # Runs before the repeats, on the weights, the replay and its number of rows.
    # `sample` then draws from the replay that it returns.
    prepare: Callable[[Params, Replay, Int[Array, ""]], Replay] | None = None
    # Further arguments of `update`: arrays to be neither compiled in nor saved.
    constants: Callable[[], tuple[Any, ...]] = tuple


class Lesson(NamedTuple):
    """A phase of the world model alone, for recordings. Its batches come from disk."""

    name: str
    batch_size: int
    batch_length: int
    update: Callable[..., tuple[Learner, Metrics]]  # Of the learner and `Segments`.
    start: int  # These four as in a `Phase`.
    every: int
    repeats: int = 1
    constants: Callable[[], tuple[Any, ...]] = tuple


class Agent(Protocol):
    """Hashable, and all pure functions."""

    @property
    def model(self) -> Dynamics: ...

    @property
    def phases(self) -> tuple[Phase, ...]: ...

    @property
    def lessons(self) -> tuple[Lesson, ...]: ...

    @property
    def random_steps(self) -> int:
        """How many of the first steps are played at random."""

    def __hash__(self) -> int: ...

    def init(self, key: PRNGKeyArray) -> Learner: ...

    def init_memory(self, batch: int) -> Any:
        """What `act` carries from step to step, with the batch on the leading axis."""

    def act(
        self,
        params: Params,
        memory: Any,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[Any, Int[Array, " B"]]: ...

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

    def learnt_reward(self, reward: Any) -> Any:
        """What the world model is taught to predict of a game's reward."""
