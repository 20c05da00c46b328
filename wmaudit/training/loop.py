"""The one training loop, for any agent and any number of seeds in step."""

import contextlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from wmaudit.core import devices
from wmaudit.envs.player import GameFactory
from wmaudit.runs.folder import Run
from wmaudit.runs.metrics import Line
from wmaudit.runs.progress import Progress
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.playing import Playing
from wmaudit.training.programs import TrainState, state_shapes
from wmaudit.training.schedule import last_step, scheduled_phases
from wmaudit.training.source import BatchSource
from wmaudit.training.state import Metrics
from wmaudit.training.streaming import Streaming
from wmaudit.training.writer import stored_state


class Status(NamedTuple):
    step: int
    last_step: int
    updates: int  # Since this loop began.
    latest: list[Line]  # Each run's most recent value of every metric.
    logged: list[list[Line]]  # Each run's lines of this step.


# Called after every step. True stops the loop, which saves first.
Watcher = Callable[[Status], bool]


class Loop(contextlib.AbstractContextManager):
    """Runs that differ only in their seed, stand at one step, and have one schedule."""

    def __init__(
        self, agent: Agent, runs: Sequence[Run], games: GameFactory, mesh: Mesh
    ) -> None:
        self._config, progress = runs[0].config, runs[0].progress()
        self.step, self._last_step = progress.step, last_step(runs[0])
        self._played, self._idle, self._updates = progress.played, progress.idle, 0
        self._phases = [
            phase
            for phase in scheduled_phases(agent, runs[0])
            if phase.start < self._last_step
        ]
        state_shapes(agent)  # Traced once, before two threads both need it.
        self._compiler = ThreadPoolExecutor(1)
        self._source: BatchSource = (
            Playing(agent, runs, self._phases, mesh, self._compiler, games)
            if self._config.plays
            else Streaming(agent, runs, self._phases, mesh, self._compiler)
        )
        self.writers = self._source.writers
        states = [stored_state(run, agent) for run in runs]
        self.state: TrainState = devices.replicate(
            jax.tree.map(lambda *of_each_run: np.stack(of_each_run), *states), mesh
        )

    def __exit__(self, *exception: object) -> None:
        self._compiler.shutdown(wait=False, cancel_futures=True)
        self._source.close()
        for writer in self.writers:
            writer.close()

    def run(self, until: int, watch: Watcher) -> bool:
        """Trains and saves. False if `watch` stopped it."""
        saved_at, asked, stopped = time.monotonic(), False, False
        # Hosts have to agree on when to save and stop, and asking them stalls the devices.
        stride = 1 if jax.process_count() == 1 else 32
        while self.step < until and not stopped:
            self.advance()
            latest = [writer.latest for writer in self.writers]
            logged = [writer.logged for writer in self.writers]
            asked |= watch(
                Status(self.step, self._last_step, self._updates, latest, logged)
            )
            if self.step % stride and self.step < until:
                continue
            overdue = time.monotonic() - saved_at >= self._config.save_every_seconds
            votes = devices.from_every_host(np.array([asked, overdue]))
            stopped, overdue = map(any, votes.T)
            if overdue or stopped or self.step == until:
                self.save()
                saved_at = time.monotonic()
        return not stopped

    def advance(self) -> None:
        """Queues the action, then the updates, and only then waits for the action.

        So the emulator steps while the device updates, on the rows before this one.
        """
        self.step += 1
        for writer in self.writers:
            writer.logged = []
        playing = self._played < self._config.steps
        if playing:
            self.state = self._source.act(self.state)
        logged: Metrics = {}
        for phase in self._phases:
            if self.step > phase.start and self.step % phase.every == 0:
                metrics = self.update(phase)
                # A phase logs its first update at or after each multiple of `log_every`.
                if self.step % self._config.log_every < phase.every:
                    logged |= metrics
        if playing:
            self._source.play(self.state, self.step)
            self._played, self._idle = self._played + 1, 0
        else:
            self._idle += 1
        if logged:
            self._log(jax.device_get(logged))

    def update(self, phase: Phase) -> Metrics:
        """Queues a phase's updates. The metrics are the last one's."""
        self.state, metrics = self._source.update(self.state, phase)
        self._updates += phase.repeats
        return metrics

    def save(self) -> None:
        progress = Progress(step=self.step, played=self._played, idle=self._idle)
        state = jax.device_get(self.state)
        for index, writer in enumerate(self.writers):
            writer.save(_row(state, index), progress)

    def _log(self, metrics: dict[str, np.ndarray]) -> None:
        for index, writer in enumerate(self.writers):
            writer.log(self.step, {k: float(v[index]) for k, v in metrics.items()})


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf[index]), tree)
