"""The one training loop, for any agent and any number of seeds in step."""

import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from wmaudit import devices
from wmaudit.config.run import RunConfig
from wmaudit.data import replay as replays
from wmaudit.data.player import GameFactory
from wmaudit.data.recorder import Admitted
from wmaudit.runs.folder import Run
from wmaudit.runs.metrics import Line
from wmaudit.runs.progress import Progress
from wmaudit.training.agent import Agent, Lesson, Metrics, Phase
from wmaudit.training.programs import (
    TrainState,
    Update,
    compile_act,
    compile_add,
    compile_update,
    state_shapes,
)
from wmaudit.training.streaming import AHEAD, Feed
from wmaudit.training.trainee import PlayingTrainee, Trainee, ledger_of, stored_state


class Status(NamedTuple):
    step: int
    last_step: int
    updates: int  # Since this loop began.
    latest: list[Line]  # Each run's most recent value of every metric.


# Called after every step. True stops the loop, which saves first.
Watcher = Callable[[Status], bool]


def last_step(run: Run) -> int:
    progress = run.progress()
    to_play = run.config.steps - progress.played
    return (
        progress.step
        + to_play
        + run.config.idle_steps
        - (0 if to_play else progress.idle)
    )


def phases_of(agent: Agent, run: Run) -> Sequence[Phase | Lesson]:
    return agent.lessons if run.config.data else agent.phases


def phase_starts(agent: Agent, run: Run) -> tuple[int, ...]:
    """How many steps each phase sits out. The ledger's coin can make that longer."""
    if run.config.data:
        return tuple(lesson.start for lesson in agent.lessons)
    ledger, progress = ledger_of(run), run.progress()

    def step_with(members: int) -> int:
        played = ledger.steps_until(members)
        if played <= progress.played:
            return played
        # Idle steps bring no members: neither those so far, nor those to come.
        step = progress.step + played - progress.played
        return step if played <= run.config.steps else max(step, last_step(run))

    return tuple(max(p.start, step_with(p.rows_needed)) for p in agent.phases)


class Loop(contextlib.AbstractContextManager):
    """Runs that differ only in their seed, stand at one step, and have one schedule.

    On recordings the steps pass with no play, and the phases are the agent's lessons.
    """

    def __init__(
        self, agent: Agent, runs: Sequence[Run], games: GameFactory, mesh: Mesh
    ) -> None:
        self._agent, self._config, self._mesh = agent, runs[0].config, mesh
        self._last_step = last_step(runs[0])
        phases = phases_of(agent, runs[0])
        starts = zip(phases, phase_starts(agent, runs[0]), strict=True)
        self._schedule: list[tuple[Any, int]] = [
            item for item in starts if item[1] < self._last_step
        ]
        progress = runs[0].progress()
        self.step, self._played, self._idle = (
            progress.step,
            progress.played,
            progress.idle,
        )
        self._updates = 0
        self._compiler, self._readers = ThreadPoolExecutor(1), ThreadPoolExecutor(AHEAD)
        self._playing: list[PlayingTrainee] = []
        self.trainees: Sequence[Trainee]
        self.replay: Any = None
        self._admitted = 0
        compile_phase: Callable[[Any], Update]
        if self._config.data:
            compile_phase = Feed(agent, runs, mesh, self._readers).compile
            self.trainees = [Trainee(run) for run in runs]
        else:
            self.trainees = self._playing = [PlayingTrainee(run, games) for run in runs]
            self.replay = _empty_replay(self._config, len(runs), mesh)
            shapes = jax.eval_shape(lambda: self.replay)
            compile_phase = functools.partial(
                compile_update, agent, replay=shapes, mesh=mesh
            )
        state_shapes(agent)  # Traced once, before two threads both need it.
        self._compiled = self._compiler.submit(
            lambda: {phase.name: compile_phase(phase) for phase, _ in self._schedule}
        )
        self.state: TrainState = devices.replicate(
            _stack([stored_state(run, agent) for run in runs]), mesh
        )
        stored = [trainee.stored_rows() for trainee in self._playing]
        for admitted in zip(*stored, strict=True):
            self._add(admitted)

    def __exit__(self, *exception: object) -> None:
        self._compiler.shutdown(wait=False)
        self._readers.shutdown(cancel_futures=True)
        for trainee in self.trainees:
            trainee.close()

    def run(self, until: int, watch: Watcher) -> bool:
        """Trains and saves. False if `watch` stopped it."""
        saved_at, asked, stopped = time.monotonic(), False, False
        # Hosts have to agree on when to save and stop, and asking them stalls the devices.
        stride = 1 if jax.process_count() == 1 else 32
        while self.step < until and not stopped:
            self.advance()
            latest = [trainee.latest for trainee in self.trainees]
            asked |= watch(Status(self.step, self._last_step, self._updates, latest))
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
        within_budget = self._played < self._config.steps
        playing = within_budget and self._playing
        if playing:
            self._act()
        due = [
            (phase, self.update(phase))
            for phase, start in self._schedule
            if self.step > start and self.step % phase.every == 0
        ]
        if playing:
            self._play()
        self._played += within_budget
        self._idle = 0 if within_budget else self._idle + 1
        # A phase logs its first update at or after each multiple of `log_every`.
        logged = [
            m for phase, m in due if self.step % self._config.log_every < phase.every
        ]
        if logged:
            self._log(jax.device_get({k: v for m in logged for k, v in m.items()}))

    def save(self) -> None:
        progress = Progress(step=self.step, played=self._played, idle=self._idle)
        state = jax.device_get(self.state)
        for index, trainee in enumerate(self.trainees):
            trainee.save(_row(state, index), progress)

    def _act(self) -> None:
        players = [trainee.player for trainee in self._playing]
        acting = compile_act(self._agent, len(players), self._mesh)(
            self.state.learner.params,
            self.state.acting,
            np.stack([player.frame for player in players]),
            np.array([player.first for player in players]),
            np.full(len(players), self._played < self._agent.random_steps),
        )
        acting.action.copy_to_host_async()
        self.state = self.state._replace(acting=acting)

    def update(self, phase: Phase | Lesson) -> Metrics:
        """Queues a phase's updates. The metrics are the last one's."""
        prepare, sample, update = self._compiled.result()[phase.name]
        learner, acting, key = self.state
        replay = self.replay
        if prepare:
            replay = prepare(learner.params, replay, np.int32(self._admitted))
        for _ in range(phase.repeats):
            key, batch = sample(replay, key)
            learner, metrics = update(learner, batch)
        self.state = TrainState(learner, acting, key)
        self._updates += phase.repeats
        return metrics

    def _play(self) -> None:
        actions = np.asarray(self.state.acting.action)[:, 0].tolist()
        results = [
            trainee.play(action, self.step)
            for trainee, action in zip(self._playing, actions, strict=True)
        ]
        if admitted := [rows for rows in results if rows]:
            self._add(admitted)

    def _add(self, admitted: Sequence[Admitted]) -> None:
        start = np.int32(self._admitted)
        self.replay = compile_add(self._mesh)(self.replay, _stack(admitted), start)
        self._admitted += len(admitted[0].streak)

    def _log(self, metrics: dict[str, np.ndarray]) -> None:
        for index, trainee in enumerate(self.trainees):
            trainee.log(self.step, {k: float(v[index]) for k, v in metrics.items()})


def _empty_replay(config: RunConfig, runs: int, mesh: Mesh) -> replays.Replay:
    def empty() -> replays.Replay:
        rows = replays.empty(config.steps, config.protocol.frame_size)
        return jax.tree.map(lambda x: jnp.stack([x] * runs), rows)

    return jax.jit(empty, out_shardings=devices.everywhere(mesh))()


def _stack(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf[index]), tree)
