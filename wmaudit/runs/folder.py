"""Finding, opening and claiming run folders."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

from wmaudit import files
from wmaudit.config.fields import Value, dotted
from wmaudit.config.presets import defaults_of, differences, preset_config, spell
from wmaudit.config.run import RunConfig
from wmaudit.errors import UserError
from wmaudit.runs import migrations
from wmaudit.runs.progress import Progress, checkpoints, read_progress
from wmaudit.runs.provenance import provenance

T = TypeVar("T")
RUNS = Path("runs")
# These say which run is meant, so a command must always give them as they are stored.
_IDENTITY = ("agent", "preset", "game", "env", "data", "converted", "seed")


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

    def progress(self) -> Progress:
        return read_progress(self.checkpoint) if self.checkpoint else Progress()

    def check_actions(self, found: int) -> None:
        if found != self.num_actions:
            raise UserError(
                f"{self.path} was trained with {self.num_actions} actions, and "
                f"{self.config.game} has {found}. Use the one that it was trained on."
            )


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


def stored_defaults(
    path: Path, config: RunConfig, given: Collection[str]
) -> dict[str, Value]:
    """The settings in which a run at `path` keeps another default than `config` has.

    A setting that neither the run's first command nor this one gives stays as it is
    stored, whatever its default has become. `given` names those of this command.
    """
    if not (path / "config.json").is_file():
        return {}
    run, wanted = open_run(path), config.flat()
    stored = run.config.flat()
    if any(stored[name] != wanted[name] for name in _IDENTITY if name != "data"):
        return {}
    settled = {*_IDENTITY, *given, *run.chosen}
    return {n: v for n, v in stored.items() if n not in settled and v != wanted[n]}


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


def check_trainable(path: Path) -> None:
    """Orbax reads its folder's path as a glob, and with these saves nothing readable."""
    for text in ("[", "\\", "**"):
        if text in str(path.absolute()):
            raise UserError(
                f"Checkpoints cannot be saved under {path.absolute()}. "
                f"Choose a path with no {text} in it."
            )


@contextlib.contextmanager
def claim_run(path: Path, config: RunConfig, num_actions: int) -> Iterator[Run]:
    """Creates or reopens a run for training, and keeps other trainers out of it."""
    check_trainable(path)
    exists = (path / "config.json").exists
    if not exists() and any(not p.name.startswith(".") for p in path.glob("*")):
        if (path / "checkpoints").exists():
            raise UserError(
                f"{path / 'config.json'} is missing. Restore it from a copy."
            )
        raise UserError(f"{path} holds files but no run. Give a new or empty folder.")
    busy = f"Another process is training {path}. Stop it, or give another --run."
    with files.locked(path / ".lock", busy):
        stored = open_run(path) if exists() else None
        if stored:
            _check_resumable(stored, config)
            if stored.checkpoint:
                stored.check_actions(num_actions)
        if not stored or (stored.config, stored.num_actions) != (config, num_actions):
            files.write_json(
                path / "config.json",
                {
                    "format_version": migrations.FORMAT_VERSION,
                    **dataclasses.asdict(config),
                    "chosen": sorted(_chosen(config, stored)),
                    "num_actions": num_actions,
                    **provenance(),
                },
            )
        yield open_run(path)


def _chosen(config: RunConfig, stored: Run | None) -> set[str]:
    before = (stored.config if stored else defaults_of(config)).flat()
    changed = {name for name, value in config.flat().items() if value != before[name]}
    return changed.union(stored.chosen if stored else ())


def _check_resumable(run: Run, wanted: RunConfig) -> None:
    path, stored = run.path, run.config
    if stored.converted:
        raise UserError(
            f"{path} is a converted run, which cannot train on. Give another."
        )
    changed: dict[str, Value] = differences(stored, wanted)
    if "agent" in changed or "preset" in changed:
        changed = {"agent": stored.agent, "preset": stored.preset}
    elif "game" in changed:  # The protocol's defaults follow from it.
        source = "env" if stored.env else "data" if stored.data else "game"
        changed = {source: getattr(stored, source)}
    elif wanted.steps < run.progress().played:
        changed["steps"] = stored.steps
    if changed:
        flags = " ".join(f"--{spell(*item)}" for item in changed.items())
        raise UserError(
            f"{path} was trained with {flags}.\n"
            "Give the same to resume it, or another --run to start anew."
        )
