"""Finding and opening run folders, and their exports."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.settings import dotted
from wmaudit.core.sources import Converted
from wmaudit.core.specs import Specs
from wmaudit.runs import migrations
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import preset_config
from wmaudit.runs.progress import Progress, checkpoints, read_progress, spell_steps
from wmaudit.runs.registry import recipes

PathLike = str | os.PathLike[str]
RUNS = Path("runs")
EXPORT_FILE = "export.json"
# The ledger, the first random play and the canaries follow from these settings. An
# export leaves them out, and opens with these values in their place.
NOT_EXPORTED = {"seed": 0, "holdout": 0.0, "canaries": 0}


@dataclasses.dataclass(frozen=True)
class Run:
    """A run as of one checkpoint, so that its parts agree even while it trains on."""

    path: Path
    config: RunConfig
    specs: Specs
    checkpoint: Path | None  # None before the first save.
    chosen: frozenset[str] = frozenset()  # The settings that were not left to defaults.
    # Where it stands if it has no checkpoint. An export gives its step counts here.
    reached: Progress = dataclasses.field(default_factory=Progress, compare=False)

    def saved(self) -> Path:
        if self.checkpoint is None:
            raise UserError(f"{self.path} has no checkpoint yet. Train it first.")
        return self.checkpoint

    @property
    def step(self) -> int:
        """From the checkpoint's name, since training may have dropped it by now."""
        return int(self.saved().name)

    def progress(self) -> Progress:
        return read_progress(self.checkpoint) if self.checkpoint else self.reached

    def check_specs(self, found: Specs) -> None:
        if found != self.specs:
            ours, theirs = self.specs.action.size, found.action.size
            what = f"{ours} actions, and {self.config.game} has {theirs}"
            if ours == theirs:
                what = f"other observations or actions than {self.config.game} has"
            raise UserError(
                f"{self.path} was trained with {what}. Use the one that it was trained on."
            )

    def describe(self) -> str:
        """Leaves the path out, so that a moved run gives the same results."""
        config, progress = self.config, self.progress()
        kind = "converted" if isinstance(config.source, Converted) else config.preset
        return (
            f"{config.agent} ({kind}) on {config.game}, {self._label}, "
            f"after {spell_steps(progress.played, progress.idle)}"
        )

    @property
    def _label(self) -> str:
        return f"seed {self.config.seed}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Export(Run):
    """A run's model alone. It has weights, and no checkpoint, data or seed."""

    sha256: str  # Of the weights' file.
    threshold: float | None  # The Linear Prior's.

    def saved(self) -> Path:
        raise UserError(
            f"{self.path} is an export, which holds a model and none of its data.\n"
            "Use the run that it came from, or audit it on episodes of your own with "
            "--members, --non_members and --out."
        )

    @property
    def step(self) -> int:
        return self.reached.step

    @property
    def _label(self) -> str:
        return f"export {self.sha256[:8]}"


def is_export(path: Path) -> bool:
    return (path / EXPORT_FILE).is_file() and not (path / "config.json").exists()


def inside(run: Path, name: str) -> Path:
    """A place to write to. The run may be someone else's, so no link may lead out of it."""
    path = run / name
    if not Path(os.path.realpath(path)).is_relative_to(run.resolve()):
        raise UserError(
            f"{path} is a link that leads out of the run, so nothing is written there. "
            "Remove it, or put what it leads to in its place."
        )
    return path


def folder_of(run: Run | PathLike) -> Path:
    return run.path if isinstance(run, Run) else Path(run).expanduser()


def open_run(folder: Run | PathLike) -> Run:
    """As of its newest checkpoint. A `Run` stays at its own."""
    if isinstance(folder, Run):
        return folder
    path = Path(folder).expanduser()
    if is_export(path):
        return _open_export(path)
    file = path / "config.json"
    if not file.is_file():
        raise UserError(f"{path} is not a run folder: there is no {file}.")
    with files.reading(file):
        stored = migrations.read(file, migrations.CONFIG)
        config = _config(stored, file)
        specs, chosen = Specs.from_json(stored["specs"]), frozenset(stored["chosen"])
    checkpoint = max(checkpoints(path), default=None)
    return Run(path, config, specs, checkpoint, chosen)


def _open_export(path: Path) -> Export:
    file = path / EXPORT_FILE
    with files.reading(file):
        stored = migrations.read(file, migrations.CONFIG)
        own = stored["export"]
        return Export(
            path,
            _config(stored | NOT_EXPORTED, file),
            Specs.from_json(stored["specs"]),
            checkpoint=None,
            reached=Progress(
                step=int(own["step"]), played=int(own["played"]), idle=int(own["idle"])
            ),
            sha256=str(own["sha256"]),
            threshold=None if own["threshold"] is None else float(own["threshold"]),
        )


def _config(stored: dict[str, Any], file: Path) -> RunConfig:
    if stored["agent"] not in recipes():
        raise UserError(
            f"{file.parent} is a run of the agent {stored['agent']!r}, which is not "
            "known here. Call wmaudit.api.register_agent first, or upgrade wmaudit."
        )
    try:
        base, values = preset_config(stored["agent"], stored["preset"]), dotted(stored)
        return base.updated({name: values[name] for name in base.flat()})
    except UserError as error:
        raise UserError(f"{file} is damaged: {error}") from None


def from_newest[T](run: Run, load: Callable[[Run], T]) -> T:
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
    newest = max((int(path.name) for path in checkpoints(run.path)), default=run.step)
    return step is not None and run.step < step <= newest


def refuse_if_overtaken(run: Run, step: int | None, kind: str) -> None:
    if is_overtaken(run, step):
        raise UserError(
            f"{run.path} has trained on, and its {kind} of step {step:,} stays. This one, "
            f"of step {run.step:,}, is not saved."
        )


def newest_run(root: Path = RUNS) -> Path:
    """The run under `root` that saved a checkpoint last. Exports are passed over."""
    saved = [
        checkpoint
        for config in root.glob("*/config.json")
        for checkpoint in checkpoints(config.parent)
    ]
    if not saved:
        raise UserError(
            f"There is no trained run under {root}/. Give --run=DIR, or train one: "
            "wmaudit train --game=krull --preset=demo"
        )
    return max(saved, key=lambda path: path.stat().st_mtime_ns).parent.parent
