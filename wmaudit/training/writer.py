"""The host's side of one run in training: its game, its ledger and its files."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from wmaudit.core.devices import is_writer, on_writer
from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream
from wmaudit.data.canaries import choose_canaries
from wmaudit.data.ledger import Ledger
from wmaudit.data.recorder import Admitted, Recorder
from wmaudit.data.rewards import Timing
from wmaudit.data.steps import stack
from wmaudit.envs.player import GameFactory, Player
from wmaudit.runs import play
from wmaudit.runs.checkpoints import load_part, save_checkpoint
from wmaudit.runs.folder import Run
from wmaudit.runs.metrics import Line, read_metrics
from wmaudit.runs.metrics_writer import MetricsWriter
from wmaudit.runs.progress import Progress
from wmaudit.training.agent import Agent
from wmaudit.training.programs import TrainState, initial_state, state_shapes


def ledger_of(run: Run) -> Ledger:
    if run.checkpoint:
        return play.load_ledger(run)
    c = run.config
    canaries = choose_canaries(c.seed, c.canaries, c.steps)
    return Ledger(seed=c.seed, holdout=c.holdout, canaries=canaries)


def stored_state(run: Run, agent: Agent) -> TrainState:
    """As of the checkpoint."""
    if not run.checkpoint:
        return initial_state(agent, np.int32(run.config.seed))
    like = checkpoint_parts(state_shapes(agent))
    params, rest = (load_part(run.checkpoint, *part) for part in like.items())
    return rest._replace(learner=rest.learner._replace(params=params))


class RunWriter:
    """Keeps a run's metrics and checkpoints."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.latest: Line = {}  # The most recent value of every metric.
        self.logged: list[Line] = []  # In the present step.
        lines = read_metrics(run.path, run.progress()).lines
        for line in lines:
            self.latest |= line
        if is_writer():
            self._metrics = MetricsWriter(run.path, lines)

    def close(self) -> None:
        if is_writer():
            self._metrics.close()

    def log(self, step: int, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self._check_finite(name, value, step)
        self._note({"step": step, **metrics})

    def save(self, state: TrainState, progress: Progress) -> None:
        """The checkpoint comes last: until it is there, the rest is ignored."""
        for leaf in jax.tree.leaves(state.learner.params):
            self._check_finite("a weight", leaf, progress.step)
        on_writer(self._save_records)
        size = self._metrics.size if is_writer() else 0
        progress = dataclasses.replace(progress, metrics_bytes=size)
        save_checkpoint(self.run.path, checkpoint_parts(state), progress)

    def _save_records(self) -> None:
        self._metrics.sync()

    def _note(self, line: Line) -> None:
        self.latest |= line
        self.logged.append(line)
        if is_writer():
            self._metrics.write(line)

    def _check_finite(self, name: str, value: float | np.ndarray, step: int) -> None:
        if not np.isfinite(value).all():
            raise UserError(
                f"{self.run.path} diverged: {name} is not finite at step {step:,}, so it "
                "was not saved.\nTrain anew with a lower learning rate or "
                "--precision=float32."
            )


class PlayingWriter(RunWriter):
    """Also plays its game, and keeps that play."""

    def __init__(self, run: Run, games: GameFactory, timing: Timing) -> None:
        config, progress = run.config, run.progress()
        self.recorder = Recorder(ledger_of(run), timing)
        game = games(config.source, config.protocol)
        self.player = Player(game, config.protocol, config.seed, Stream.TRAINING_GAME)
        if progress.player:
            self.player.restore(progress.player, exact=not config.env)
        super().__init__(run)
        if is_writer():
            play.discard_play(run.path, progress.played)
        on_writer(lambda: play.complete_older_play(run, self.player.result))

    def _note(self, line: Line) -> None:
        if (played := self.recorder.steps) != line["step"]:
            line = {**line, "played": played}
        super()._note(line)

    def stored_rows(self) -> Iterator[Admitted]:
        if self.run.checkpoint:
            yield from self.recorder.resume(play.load_play(self.run, in_memory=True)[0])

    def play(self, action: int, step: int) -> Admitted | None:
        row, score = self.player.step(action)
        admitted = self.recorder.record(row)
        if score is not None:
            self._note({"step": step, "episode_return": score})
        return admitted

    def save(self, state: TrainState, progress: Progress) -> None:
        progress = dataclasses.replace(progress, player=self.player.snapshot())
        super().save(state, progress)
        self.recorder.unsaved.clear()

    def _save_records(self) -> None:
        super()._save_records()
        path, recorder = self.run.path, self.recorder
        if recorder.unsaved:
            start = recorder.steps - len(recorder.unsaved)
            play.save_play(path, start, stack(recorder.unsaved))
        play.save_ledger(path, recorder.ledger)


def checkpoint_parts(state: TrainState) -> dict[str, Any]:
    """The weights apart from the rest, since audits and evaluations read them alone."""
    rest = state._replace(learner=state.learner._replace(params={}))
    return {"params": state.learner.params, "training": rest}
