"""The sample for auditing a run folder."""

from wmaudit.audit import references
from wmaudit.audit.notes import about_contents
from wmaudit.audit.protocols import blocks, paper, recorded
from wmaudit.audit.samples import Sample
from wmaudit.data.random_play import random_play
from wmaudit.errors import UserError
from wmaudit.runs.folder import Run, from_newest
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
        references.check_shadow(run, shadow)
        plays = load_play(run), from_newest(shadow, load_play)
        if protocol == "paper":
            return paper.against_shadow(*plays, seed)
        return blocks.shadow(*plays)
    if run.config.data:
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
        others = random_play(run.config, seed, paper.WINDOWS, paper.EPISODE_STEPS)
        return paper.against_random_play(play, others, seed)
    return (blocks.converted if run.config.converted else blocks.matched)(*play)
