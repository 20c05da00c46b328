"""Which other runs may stand beside a run: as its shadow, or as its references."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.notes import Listing
from wmaudit.audit.protocols.samples import Sample
from wmaudit.core.errors import UserError
from wmaudit.runs.folder import Run, from_newest, open_run
from wmaudit.runs.presets import differences, spell
from wmaudit.runs.recordings import load_recordings

_AS_LONG = 2  # A reference has trained at most this many times as long, or as briefly.


def check_shadow(run: Run, shadow: Run) -> None:
    if not run.config.plays:
        raise UserError(
            f"{run.path} learnt from recordings, which another seed's run has seen too. "
            "Leave out --non_members."
        )
    if fault := _other_data(run, shadow):
        raise UserError(
            f"{shadow.path} {fault}.\nGive --non_members a run like it with another seed."
        )


def choose(
    run: Run, shadow: Run | None, paths: Sequence[Path]
) -> tuple[list[Run], list[Listing]]:
    """The runs among `paths` that are comparable, and a note on any others."""
    audited = [each for each in (run, shadow) if each]
    involved = {each.path.resolve() for each in audited}
    unique = {path.resolve(): path for path in paths}
    others = [
        open_run(path)
        for resolved, path in unique.items()
        if resolved not in involved and (path / "config.json").is_file()
    ]
    if not others:
        raise UserError(
            "--references matches no run but those under audit, which saw the data.\n"
            f"Name other seeds' runs of {run.config.game}."
        )
    chosen, faults = [], []
    for other in others:
        found = [*(_other_data(each, other) for each in audited), _unlike(run, other)]
        if fault := next(filter(None, found), ""):
            faults.append(f"{other.path} {fault}")
        else:
            chosen.append(other)
    if not chosen:
        raise UserError(
            f"{faults[0]}.\nGive --references runs like {run.path} with another seed."
        )
    return chosen, [Listing("Not used as a reference", tuple(faults))] if faults else []


def standing(reference: Run, sample: Sample) -> NDArray[np.intp]:
    """For each window, how much of it a reference knew: all, its group, or nothing."""
    if reference.config.plays:
        return np.zeros(len(sample.windows), np.intp)
    draws = load_recordings(reference).split.draws
    names = (window.info.place.source.partition("/")[2] for window in sample.windows)
    return np.array([draws[name].withheld + draws[name].stranger for name in names])


def _other_data(run: Run, other: Run) -> str:
    """Why the other's data is not a fresh draw of the same kind, if it is not."""
    ours, theirs = run.config, other.config
    if ours.plays != theirs.plays or (ours.plays and theirs.game != ours.game):
        return f"is a run of {theirs.game}, not {ours.game}"
    if theirs.seed == ours.seed:
        shared = "first play" if ours.plays else "members"
        return f"has seed {ours.seed}, as {run.path} has, and so shares its {shared}"
    if theirs.protocol != ours.protocol:
        return f"has other --protocol.* settings than {run.path}"
    if not (ours.plays or other.checkpoint):
        return "has no checkpoint yet"
    if not ours.plays and _recordings(run) != _recordings(other):
        return f"learnt from other recordings than {run.path}, or read them otherwise"
    return ""


def _recordings(run: Run) -> tuple[object, ...]:
    found = load_recordings(run)
    return found.fingerprint, found.cameras, run.config.actions


def _unlike(run: Run, other: Run) -> str:
    """Why the other's model would score otherwise on data that neither saw."""
    changed = differences(other.config, run.config)
    for name in ("agent", "preset", *(n for n in changed if n.startswith("model."))):
        if name in changed:
            return f"has --{spell(name, changed[name])}, unlike {run.path}"
    ours, theirs = (from_newest(each, Run.progress).step for each in (run, other))
    if not ours / _AS_LONG <= theirs <= ours * _AS_LONG:
        return f"has trained for {theirs:,} steps, and {run.path} for {ours:,}"
    return ""
