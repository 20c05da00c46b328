"""Taking a run's folder for training: a new one, or one to resume."""

import contextlib
import dataclasses
from collections.abc import Collection, Iterator
from pathlib import Path

from wmaudit.core import files, locks
from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.core.sources import Converted
from wmaudit.core.specs import Specs
from wmaudit.runs import migrations
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import Run, inside, is_export, open_run
from wmaudit.runs.metrics import metrics_path
from wmaudit.runs.presets import defaults_of, differences, spell
from wmaudit.runs.progress import checkpoints
from wmaudit.runs.provenance import provenance

# These say which run is meant, so a command must always give them as they are stored.
_IDENTITY = ("agent", "preset", "size", "game", "env", "data", "converted", "seed")
_FOLDERS = ("checkpoints", "replay", "tensorboard")
# What training writes before its first step. A ledger goes before what it lists.
_BEFORE_A_STEP = (
    *("replay/episodes.json", "replay/members.rows", "replay/withheld.rows"),
    *("tensorboard/events.out.tfevents.*.wmaudit", "metrics.jsonl"),
)


def has_stepped(path: Path) -> bool:
    """Whether anything of its training is on disk. Until then any settings may take it."""
    log = metrics_path(path)
    saved = (*checkpoints(path), *path.glob("replay/steps-*"), *path.glob("loss.json"))
    return bool(saved) or (log.is_file() and log.stat().st_size > 0)


def stored_defaults(
    path: Path, config: RunConfig, given: Collection[str]
) -> dict[str, Value]:
    """The settings in which a run at `path` keeps another default than `config` has.

    A setting that neither the run's first command nor this one gives stays as it is
    stored, whatever its default has become. `given` names those of this command.
    """
    if not has_stepped(path):
        return {}
    run, wanted = open_run(path), config.flat()
    stored = run.config.flat()
    if any(stored[name] != wanted[name] for name in _IDENTITY if name != "data"):
        return {}
    settled = {*_IDENTITY, *given, *run.chosen}
    return {n: v for n, v in stored.items() if n not in settled and v != wanted[n]}


def check_trainable(path: Path) -> None:
    """Orbax reads its folder's path as a glob, and with these saves nothing readable."""
    for text in ("[", "\\", "**"):
        if text in str(path.absolute()):
            raise UserError(
                f"Checkpoints cannot be saved under {path.absolute()}. "
                f"Choose a path with no {text} in it."
            )


@contextlib.contextmanager
def claim_run(path: Path, config: RunConfig, specs: Specs) -> Iterator[Run]:
    """Creates or reopens a run for training, and keeps other trainers out of it."""
    check_trainable(path)
    if is_export(path):
        raise UserError(
            f"{path} is an export, which cannot train on. "
            "Give --run the run that it came from, or a new folder."
        )
    exists = (path / "config.json").exists
    if not exists() and any(not p.name.startswith(".") for p in path.glob("*")):
        if (path / "checkpoints").exists():
            raise UserError(
                f"{path / 'config.json'} is missing. Restore it from a copy."
            )
        raise UserError(f"{path} holds files but no run. Give a new or empty folder.")
    for name in _FOLDERS:
        inside(path, name)
    busy = f"Another process is training {path}. Stop it, or give another --run."
    with locks.locked(path / ".lock", busy):
        stored = open_run(path) if exists() else None
        if stored and has_stepped(path):
            _check_resumable(stored, config)
            if stored.checkpoint:
                stored.check_specs(specs)
        elif stored and differences(stored.config, config):
            _remove(path, _BEFORE_A_STEP)
            stored = None
        if not stored or (stored.config, stored.specs) != (config, specs):
            _write_config(path, config, specs, _chosen(config, stored))
        try:
            yield open_run(path)
        except UserError:
            if not (stored or has_stepped(path)):
                _withdraw(path)
            raise


def store_specs(run: Run, specs: Specs) -> Run:
    """Writes a claimed run's config.json again, in today's format and with these specs."""
    _write_config(run.path, run.config, specs, set(run.chosen))
    return open_run(run.path)


def _write_config(
    path: Path, config: RunConfig, specs: Specs, chosen: set[str]
) -> None:
    files.write_json(
        path / "config.json",
        {
            "format_version": migrations.FORMAT_VERSION,
            **dataclasses.asdict(config),
            "chosen": sorted(chosen),
            "specs": specs.to_json(),
            **provenance(),
        },
    )


def _withdraw(path: Path) -> None:
    """Takes back what a refused run wrote."""
    _remove(path, (*_BEFORE_A_STEP, "config.json", ".lock"))
    for folder in (*(path / name for name in _FOLDERS), path):
        with contextlib.suppress(OSError):  # It is absent, or holds something else.
            folder.rmdir()


def _remove(path: Path, patterns: Collection[str]) -> None:
    with files.writing(path):
        for file in [file for pattern in patterns for file in path.glob(pattern)]:
            file.unlink()


def _chosen(config: RunConfig, stored: Run | None) -> set[str]:
    before = (stored.config if stored else defaults_of(config)).flat()
    changed = {name for name, value in config.flat().items() if value != before[name]}
    return changed.union(stored.chosen if stored else ())


def _check_resumable(run: Run, wanted: RunConfig) -> None:
    path, stored = run.path, run.config
    if isinstance(stored.source, Converted):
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
