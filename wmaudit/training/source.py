"""What the training loop needs of the place that its batches come from."""

from collections.abc import Sequence
from typing import Protocol

from wmaudit.training.agent import Phase
from wmaudit.training.programs import TrainState
from wmaudit.training.state import Metrics
from wmaudit.training.writer import RunWriter


class BatchSource(Protocol):
    """Of several runs in step: `Playing`, or `Streaming` for recordings.

    Each is made from the agent, the runs, the phases that will be due, the mesh, and
    an executor on which to compile those phases.
    """

    @property
    def writers(self) -> Sequence[RunWriter]: ...

    def act(self, state: TrainState) -> TrainState:
        """Queues the choice of each run's next action."""

    def play(self, state: TrainState, step: int) -> None:
        """Waits for those actions, and takes them."""

    def update(self, state: TrainState, phase: Phase) -> tuple[TrainState, Metrics]:
        """Queues a phase's updates, which use `state` up. The metrics are the last's."""

    def close(self) -> None:
        """Stops any threads that read batches."""
