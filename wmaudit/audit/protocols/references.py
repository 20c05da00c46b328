"""Which other runs may stand beside a run: as its shadow, or as its references."""

from collections.abc import Sequence
from pathlib import Path

from wmaudit.audit.notes import Listing
from wmaudit.core.errors import UserError
from wmaudit.runs.folder import Run, from_newest, open_run
from wmaudit.runs.presets import differences, spell

_AS_LONG = 2  # A reference has trained at most this many times as long, or as briefly.


def check_shadow(run: Run, shadow: Run) -> None:
    _refuse_recordings(run, "--non_members")
    if fault := _other_play(run, shadow):
        raise UserError(
            f"{shadow.path} {fault}.\nGive --non_members a run like it with another seed."
        )


def choose(
    run: Run, shadow: Run | None, paths: Sequence[Path]
) -> tuple[list[Run], list[Listing]]:
    """The runs among `paths` that are comparable, and a note on any others."""
    _refuse_recordings(run, "--references")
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
        found = [*(_other_play(each, other) for each in audited), _unlike(run, other)]
        if fault := next(filter(None, found), ""):
            faults.append(f"{other.path} {fault}")
        else:
            chosen.append(other)
    if not chosen:
        raise UserError(
            f"{faults[0]}.\nGive --references runs like {run.path} with another seed."
        )
    return chosen, [Listing("Not used as a reference", tuple(faults))] if faults else []


def _refuse_recordings(run: Run, flag: str) -> None:
    if not run.config.plays:
        raise UserError(
            f"{run.path} learnt from recordings, which another seed's run has seen too. "
            f"Leave out {flag}."
        )


def _other_play(run: Run, other: Run) -> str:
    """Why the other's play is not a fresh draw of the same kind, if it is not."""
    ours, theirs = run.config, other.config
    if theirs.game != ours.game:
        return f"is a run of {theirs.game}, not {ours.game}"
    if theirs.seed == ours.seed:
        return f"has seed {ours.seed}, as {run.path} has, and so shares its first play"
    if theirs.protocol != ours.protocol:
        return f"was played with other --protocol.* settings than {run.path}"
    return ""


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
