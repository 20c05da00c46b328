"""The sample for auditing a run folder."""

from wmaudit.audit.notes import about_contents
from wmaudit.audit.protocols import blocks, paper, recorded, references
from wmaudit.audit.protocols.samples import Sample
from wmaudit.core.errors import UserError
from wmaudit.core.sources import Converted, Recorded
from wmaudit.envs.random_play import random_play
from wmaudit.runs.folder import Run, from_newest
from wmaudit.runs.play import load_play
from wmaudit.runs.recordings import load_recordings


def sample(run: Run, protocol: str, shadow: Run | None, seed: int) -> Sample:
    if protocol not in ("matched", "paper"):
        raise UserError(f"The protocol is matched or paper, not {protocol!r}.")
    if shadow:
        references.check_shadow(run, shadow)
        plays = load_play(run), from_newest(shadow, load_play)
        if protocol == "paper":
            return paper.against_shadow(*plays, seed)
        return blocks.shadow(*plays)
    if isinstance(source := run.config.source, Recorded):
        if protocol == "paper":
            raise UserError(
                "--protocol=paper needs random play, and a run on recordings has no "
                "game. Leave it out."
            )
        run.saved()
        found = load_recordings(run)
        drawn = recorded.sample(recorded.stored_episodes(found), found.split, seed)
        return drawn.noting(about_contents(found.contents))
    play = load_play(run)
    if protocol == "paper":
        # Random play has a stream of seeds to itself, apart from every run's.
        others = random_play(
            source, run.config.protocol, seed, paper.WINDOWS, paper.EPISODE_STEPS
        )
        return paper.against_random_play(play, others, seed)
    return (blocks.converted if isinstance(source, Converted) else blocks.matched)(
        *play
    )
