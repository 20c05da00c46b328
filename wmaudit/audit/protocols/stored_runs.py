"""The sample for auditing a run folder."""

from collections.abc import Sequence

from wmaudit.audit.notes import about_contents
from wmaudit.audit.protocols import blocks, paper, recorded, references
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.span import PAPER, Asked
from wmaudit.core.errors import UserError
from wmaudit.core.sources import Converted, Recorded
from wmaudit.data import names
from wmaudit.data.episodes import through
from wmaudit.envs.random_play import random_play
from wmaudit.runs.folder import Run, from_newest
from wmaudit.runs.play import load_play
from wmaudit.runs.recordings import load_recordings


def sample(
    run: Run,
    protocol: str,
    shadow: Run | None,
    seed: int,
    asked: Asked = Asked(),  # noqa: B008
    cameras: Sequence[str] = (),
) -> Sample:
    _check(run, protocol, asked, cameras)
    if shadow:
        references.check_shadow(run, shadow)
        plays = load_play(run), from_newest(shadow, load_play)
        if protocol == "paper":
            return paper.against_shadow(*plays, seed)
        return blocks.shadow(*plays, asked.span)
    if isinstance(source := run.config.source, Recorded):
        return _of_recordings(run, seed, asked, cameras)
    play = load_play(run)
    if protocol == "paper":
        # Random play has a stream of seeds to itself, apart from every run's.
        others = random_play(
            source, run.config.protocol, seed, paper.WINDOWS, paper.EPISODE_STEPS
        )
        return paper.against_random_play(play, others, seed)
    by_blocks = blocks.converted if isinstance(source, Converted) else blocks.matched
    return by_blocks(*play, asked.span)


def _check(run: Run, protocol: str, asked: Asked, cameras: Sequence[str]) -> None:
    if protocol not in ("matched", "paper"):
        raise UserError(f"The protocol is matched or paper, not {protocol!r}.")
    if protocol == "paper" and not run.config.plays:
        raise UserError(
            "--protocol=paper needs random play, and a run on recordings has no "
            "game. Leave it out."
        )
    if protocol == "paper" and asked.span != PAPER:
        raise UserError(
            "--protocol=paper has its own context and horizon. Leave them out."
        )
    if cameras and run.config.plays:
        raise UserError(
            "--camera is for recordings. Leave it out for a run that played."
        )


def _of_recordings(run: Run, seed: int, asked: Asked, cameras: Sequence[str]) -> Sample:
    run.saved()
    found = load_recordings(run)
    episodes, contents = found.episodes(), found.contents
    if cameras:
        keys = [
            names.find(each, contents.frames, "camera", run.path) for each in cameras
        ]
        episodes = {each.name: each for each in through(episodes.values(), keys)}
        others = (key for key in contents.frames if key not in keys)
        contents = contents._replace(left_out=(*others, *contents.left_out))
    drawn = recorded.sample(episodes, found.split, seed, asked, run.config.holdout)
    return drawn.noting(about_contents(contents))
