"""What the training loop needs of the place that its batches come from."""

from collections.abc import Sequence
from typing import Any, Protocol

from wmaudit.training.agent import Metrics
from wmaudit.training.programs import TrainState
from wmaudit.training.trainee import Trainee


class Source(Protocol):
    """Of several runs in step: `Playing`, or `Streaming` for recordings.

    Each is made from the agent, the runs, the phases that will be due, the mesh, and
    an executor on which to compile those phases.
    """

    @property
    def trainees(self) -> Sequence[Trainee]: ...

    def act(self, state: TrainState) -> TrainState:
        """Queues the choice of each run's next action."""

    def play(self, state: TrainState, step: int) -> None:
        """Waits for those actions, and takes them."""

    def update(self, state: TrainState, phase: Any) -> tuple[TrainState, Metrics]:
        """Queues a phase's updates, which use `state` up. The metrics are the last's."""

    def close(self) -> None:
        """Of what it holds besides its trainees."""
