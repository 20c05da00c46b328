"""Finding and opening run folders."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from wmaudit import files
from wmaudit.config.fields import dotted
from wmaudit.config.presets import preset_config
from wmaudit.config.run import RunConfig
from wmaudit.errors import UserError
from wmaudit.runs import migrations
from wmaudit.runs.progress import Progress, checkpoints, read_progress

T = TypeVar("T")
RUNS = Path("runs")


@dataclasses.dataclass(frozen=True)
class Run:
    """A run as of one checkpoint, so that its parts agree even while it trains on."""

    path: Path
    config: RunConfig
    num_actions: int
    checkpoint: Path | None  # None before the first save.
    chosen: frozenset[str] = frozenset()  # The settings that were not left to defaults.

    def saved(self) -> Path:
        if self.checkpoint is None:
            raise UserError(f"{self.path} has no checkpoint yet. Train it first.")
        return self.checkpoint

    @property
    def step(self) -> int:
        """From the checkpoint's name, since training may have dropped it by now."""
        return int(self.saved().name)

    def progress(self) -> Progress:
        return read_progress(self.checkpoint) if self.checkpoint else Progress()

    def check_actions(self, found: int) -> None:
        if found != self.num_actions:
            raise UserError(
                f"{self.path} was trained with {self.num_actions} actions, and "
                f"{self.config.game} has {found}. Use the one that it was trained on."
            )


def inside(run: Path, name: str) -> Path:
    """A place to write to. The run may be someone else's, so no link may lead out of it."""
    path = run / name
    if not Path(os.path.realpath(path)).is_relative_to(run.resolve()):
        raise UserError(
            f"{path} is a link that leads out of the run, so nothing is written there. "
            "Remove it, or put what it leads to in its place."
        )
    return path


def open_run(path: Path) -> Run:
    file = path / "config.json"
    if not file.is_file():
        raise UserError(f"{path} is not a run folder: there is no {file}.")
    with files.reading(file):
        stored = migrations.read(file, migrations.CONFIG)
        try:
            base = preset_config(stored["agent"], stored["preset"])
            values = dotted(stored)
            config = base.updated({name: values[name] for name in base.flat()})
        except UserError as error:
            raise UserError(f"{file} is damaged: {error}") from None
        num_actions, chosen = int(stored["num_actions"]), frozenset(stored["chosen"])
    checkpoint = max(checkpoints(path), default=None)
    return Run(path, config, num_actions, checkpoint, chosen)


def from_newest(run: Run, load: Callable[[Run], T]) -> T:
    """What `load` reads. If training drops the checkpoint first, it reads the newest."""
    while True:
        try:
            return load(run)
        except UserError:
            if run.checkpoint is None or run.checkpoint.exists():
                raise
            run = open_run(run.path)


def is_overtaken(run: Run, step: int | None) -> bool:
    """Whether training has reached that later `step` since `run` was opened."""
    newest = max(checkpoints(run.path), default=run.saved())
    return step is not None and run.step < step <= int(newest.name)


def refuse_if_overtaken(run: Run, step: int | None, kind: str) -> None:
    if is_overtaken(run, step):
        raise UserError(
            f"{run.path} has trained on, and its {kind} of step {step:,} stays. This one, "
            f"of step {run.step:,}, is not saved."
        )


def newest_run(root: Path = RUNS) -> Path:
    """The run under `root` that saved a checkpoint last."""
    saved = [
        checkpoint
        for config in root.glob("*/config.json")
        for checkpoint in checkpoints(config.parent)
    ]
    if not saved:
        raise UserError(
            f"There is no trained run under {root}/. Give --run=DIR, or train one: "
            "python -m experiments.train --game=krull --preset=demo"
        )
    return max(saved, key=lambda path: path.stat().st_mtime_ns).parent.parent
