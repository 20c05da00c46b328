"""The sample and the reference models for auditing a run folder."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from wmaudit.audit.protocols import blocks, paper, recorded
from wmaudit.audit.samples import Sample
from wmaudit.data.random_play import random_play
from wmaudit.errors import UserError
from wmaudit.models.interface import WorldModel
from wmaudit.models.stored import load_model
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.play import load_play
from wmaudit.runs.progress import spell_steps
from wmaudit.runs.recordings import load_recordings


def describe(run: Run) -> str:
    """Leaves the path out, so that a moved run gives the same audit."""
    config, progress = run.config, run.progress()
    kind = "converted" if config.converted else config.preset
    return (
        f"{config.agent} ({kind}) on {config.game}, seed {config.seed}, "
        f"after {spell_steps(progress.played, progress.idle)}"
    )


def sample(run: Run, protocol: str, shadow: Run | None, seed: int) -> Sample:
    if protocol not in ("matched", "paper"):
        raise UserError(f"The protocol is matched or paper, not {protocol!r}.")
    if shadow:
        _check_independent(run, shadow, "--non_members")
        if protocol == "paper":
            return paper.against_shadow(load_play(run), load_play(shadow), seed)
        return blocks.shadow(load_play(run), load_play(shadow))
    if run.config.data:
        if protocol == "paper":
            raise UserError(
                "--protocol=paper needs random play, and a run on recordings has no "
                "game. Leave it out."
            )
        run.saved()
        return recorded.sample(load_recordings(run), seed)
    play = load_play(run)
    if protocol == "paper":
        # Random play has a stream of seeds to itself, apart from every run's.
        others = random_play(run.config, seed, paper.WINDOWS, paper.EPISODE_STEPS)
        return paper.against_random_play(play, others, seed)
    return (blocks.converted if run.config.converted else blocks.matched)(*play)


def references(
    run: Run, shadow: Run | None, paths: Sequence[Path]
) -> dict[str, Callable[[], WorldModel]]:
    """Loaders for the runs among `paths`, less the two that saw the sample."""
    involved = {each.path.resolve() for each in (run, shadow) if each}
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
    for other in others:
        other.saved()
        for audited in filter(None, (run, shadow)):
            _check_independent(audited, other, "--references")
        if other.config.agent != run.config.agent:
            raise UserError(
                f"{other.path} is a {other.config.agent} run, whose losses are not "
                f"{run.config.agent}'s. Leave it out of --references."
            )
    return {str(other.path): functools.partial(load_model, other) for other in others}


def _check_independent(run: Run, other: Run, flag: str) -> None:
    ours, theirs = run.config, other.config
    if ours.data:
        raise UserError(
            f"{run.path} learnt from recordings, which another seed's run has seen too. "
            f"Leave out {flag}."
        )
    if theirs.game != ours.game:
        fault = f"is a run of {theirs.game}, not {ours.game}"
    elif theirs.seed == ours.seed:
        fault = f"has seed {ours.seed}, as {run.path} has, and so shares its first play"
    elif theirs.protocol != ours.protocol:
        fault = f"was played with other --protocol.* settings than {run.path}"
    else:
        return
    raise UserError(
        f"{other.path} {fault}.\nGive {flag} only runs like it with another seed."
    )
