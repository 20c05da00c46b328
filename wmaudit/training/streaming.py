"""A `Source` that reads recordings from disk, and holds no more than a few batches."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from wmaudit.core.seeds import Stream, generator
from wmaudit.runs.folder import Run
from wmaudit.runs.recordings import MEMBERS, load_recordings
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.programs import (
    TrainState,
    by_batch,
    compile_learning,
    stacked_shapes,
)
from wmaudit.training.state import Learner, Metrics
from wmaudit.training.writer import RunWriter

_AHEAD = 4  # Batches that are being read while the device works.


class Streaming:
    """A batch is a function of the seed and its number, so resuming needs no state.

    Steps pass with no play.
    """

    def __init__(
        self,
        agent: Agent,
        runs: Sequence[Run],
        phases: Sequence[Phase],
        mesh: Mesh,
        compiler: Executor,
    ) -> None:
        self._agent, self._mesh = agent, mesh
        self._names = [phase.name for phase in agent.phases]
        self._tables = [
            (each.run.config.seed, each.table(MEMBERS, agent.timing))
            for each in map(load_recordings, runs)
        ]
        self.writers = [RunWriter(run) for run in runs]
        self._readers, step = ThreadPoolExecutor(_AHEAD), runs[0].progress().step
        self._batches = {each.name: self._after(step, each) for each in phases}
        self._compiled = {
            each.name: compiler.submit(self._compile, each) for each in phases
        }

    def act(self, state: TrainState) -> TrainState:
        return state

    def play(self, state: TrainState, step: int) -> None:
        pass

    def update(self, state: TrainState, phase: Phase) -> tuple[TrainState, Metrics]:
        update, learner = self._compiled[phase.name].result(), state.learner
        for batch in itertools.islice(self._batches[phase.name], phase.repeats):
            learner, metrics = update(learner, batch)
        return state._replace(learner=learner), metrics

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)

    def _compile(self, phase: Phase) -> Callable[..., tuple[Learner, Metrics]]:
        learner = stacked_shapes(self._agent, len(self._tables)).learner
        return compile_learning(phase, learner, self._batch(phase, 0), self._mesh)

    def _after(self, step: int, phase: Phase) -> Iterator[Any]:
        """The phase's batches that follow this step."""
        times_due = max(0, step // phase.every - phase.start // phase.every)
        numbers = itertools.count(times_due * phase.repeats)
        ordered = (self._readers.submit(self._batch, phase, n) for n in numbers)
        waiting = collections.deque(itertools.islice(ordered, _AHEAD))
        for future in ordered:
            waiting.append(future)
            yield waiting.popleft().result()

    def _batch(self, phase: Phase, number: int) -> Any:
        index = number * len(self._names) + self._names.index(phase.name)
        batches = [
            phase.sample(table, generator(seed, Stream.RECORDED_BATCHES, index))
            for seed, table in self._tables
        ]
        return jax.tree.map(self._to_devices, *batches)

    def _to_devices(self, *of_each_run: Any) -> jax.Array:
        stacked = np.stack(of_each_run)
        sharding = by_batch(self._mesh)
        return jax.make_array_from_callback(
            stacked.shape, sharding, stacked.__getitem__
        )
