"""A `Source` that plays the game, and draws batches from a replay on the device."""

from collections.abc import Sequence
from concurrent.futures import Executor

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from wmaudit.core import devices
from wmaudit.data import replay as replays
from wmaudit.data.recorder import Admitted
from wmaudit.data.steps import stack_observations
from wmaudit.envs.player import GameFactory
from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.programs import (
    TrainState,
    compile_act,
    compile_add,
    compile_update,
)
from wmaudit.training.state import Metrics
from wmaudit.training.writer import PlayingWriter


class Playing:
    def __init__(
        self,
        agent: Agent,
        runs: Sequence[Run],
        phases: Sequence[Phase],
        mesh: Mesh,
        compiler: Executor,
        games: GameFactory,
    ) -> None:
        self._agent, self._mesh = agent, mesh
        self.writers = [PlayingWriter(run, games, agent.timing) for run in runs]
        self._replay = _empty_replay(runs[0], len(runs), mesh)
        self._rows = 0
        shapes = jax.eval_shape(lambda: self._replay)
        self._compiled = {
            phase.name: compiler.submit(compile_update, agent, phase, shapes, mesh)
            for phase in phases
        }
        stored = [writer.stored_rows() for writer in self.writers]
        for admitted in zip(*stored, strict=True):
            self._add(admitted)

    def act(self, state: TrainState) -> TrainState:
        players = [writer.player for writer in self.writers]
        at_random = self.writers[0].recorder.steps < self._agent.random_steps
        acting = compile_act(self._agent, len(players), self._mesh)(
            state.learner.params,
            state.acting,
            stack_observations([player.observation for player in players]),
            np.array([player.first for player in players]),
            np.full(len(players), at_random),
        )
        acting.action.copy_to_host_async()
        return state._replace(acting=acting)

    def play(self, state: TrainState, step: int) -> None:
        actions = np.asarray(state.acting.action)[:, 0].tolist()
        results = [
            writer.play(action, step)
            for writer, action in zip(self.writers, actions, strict=True)
        ]
        if admitted := [rows for rows in results if rows]:
            self._add(admitted)

    def update(self, state: TrainState, phase: Phase) -> tuple[TrainState, Metrics]:
        prepare, sample, update = self._compiled[phase.name].result()
        learner, acting, key = state
        replay = self._replay
        if prepare:
            replay = prepare(learner.params, replay, np.int32(self._rows))
        for _ in range(phase.repeats):
            key, batch = sample(replay, key)
            learner, metrics = update(learner, batch)
        return TrainState(learner, acting, key), metrics

    def close(self) -> None:
        pass

    def _add(self, admitted: Sequence[Admitted]) -> None:
        rows = jax.tree.map(lambda *of_each_run: np.stack(of_each_run), *admitted)
        self._replay = compile_add(self._mesh)(self._replay, rows, np.int32(self._rows))
        self._rows += len(admitted[0].streak)


def _empty_replay(run: Run, runs: int, mesh: Mesh) -> replays.Replay:
    def empty() -> replays.Replay:
        rows = replays.empty(run.config.steps, run.specs)
        return jax.tree.map(lambda x: jnp.stack([x] * runs), rows)

    return jax.jit(empty, out_shardings=devices.everywhere(mesh))()
