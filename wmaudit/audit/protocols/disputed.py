"""The sample for disputed episodes: candidates, beside episodes that were never seen."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.notes import Listing
from wmaudit.audit.protocols import folders
from wmaudit.audit.protocols.episodes import ON_BOTH_SIDES
from wmaudit.audit.protocols.play import run_clips
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.span import Asked
from wmaudit.core.errors import UserError
from wmaudit.data import digests
from wmaudit.data.episodes import Episode
from wmaudit.data.ledger import BLOCK_STEPS
from wmaudit.runs.folder import Run
from wmaudit.runs.play import load_play
from wmaudit.runs.recordings import load_recordings

CANDIDATES = "candidates"


class Disputed(NamedTuple):
    sample: Sample  # The candidates stand on the members' side.
    episodes: NDArray[np.intp]  # [W]: each window's episode. Copies share a number.
    sources: list[str]  # Of every candidate, though it be too short for a window.


def disputed(
    candidates: Sequence[Episode],
    non_members: Sequence[Episode],
    asked: Asked,
    group_by: str,
) -> Disputed:
    sample = folders.sample(candidates, non_members, asked, group_by, CANDIDATES)
    contents = {
        f"{side}/{each.name}": digests.of_episode(each.frames, each.actions)
        for side, episodes in ((CANDIDATES, candidates), ("non_members", non_members))
        for each in episodes
    }
    numbers = {content: n for n, content in enumerate(dict.fromkeys(contents.values()))}
    episodes = [numbers[contents[w.info.place.source]] for w in sample.windows]
    sources = list(contents)[: len(candidates)]
    unseen = set(list(contents.values())[len(candidates) :])
    notes = [n for n in sample.notes if isinstance(n, str) or n.what != ON_BOTH_SIDES]
    if cleared := tuple(source for source in sources if contents[source] in unseen):
        notes.append(
            Listing("Also among the non-members, and so not trained on", cleared)
        )
    sample = dataclasses.replace(sample, notes=tuple(notes))
    return Disputed(sample, np.array(episodes), sources)


def against_run(
    run: Run, candidates: Sequence[Episode], asked: Asked, group_by: str
) -> Disputed:
    """The non-members are what the run withheld."""
    if run.config.plays:
        withheld = _withheld_play(run)
    else:
        folders_named = {each.name.rpartition("/")[0] for each in candidates}
        withheld = _withheld_recordings(run, folders_named)
        if not run.config.protocol.keep_final_frame:
            candidates = list(map(_less_last_frame, candidates))
    if not withheld:
        raise UserError(
            f"{run.path} withheld nothing to compare the candidates with. Give "
            "--non_members too: episodes from the same source that it never saw."
        )
    found = disputed(candidates, withheld, asked, group_by)
    if not run.config.plays:
        return found
    # A block's length is the ledger's doing, and says nothing of where it came from.
    windows = [dataclasses.replace(w, lengths=(1, 1)) for w in found.sample.windows]
    return found._replace(sample=dataclasses.replace(found.sample, windows=windows))


def _withheld_recordings(run: Run, folders_named: Collection[str]) -> list[Episode]:
    """Each had its own coin, so a folder is a group only where candidates share it."""
    found = load_recordings(run)
    withheld = []
    for name, episode in found.episodes().items():
        draw = found.split.draws[name]
        if draw.coin and not (draw.stranger or draw.canary) and len(episode.frames):
            shared = name.rpartition("/")[0] in folders_named
            flat = name if shared else name.replace("/", ", ")
            withheld.append(dataclasses.replace(episode, name=flat))
    return withheld


def _withheld_play(run: Run) -> list[Episode]:
    """The longest stretch of one game in each withheld block."""
    steps, ledger = load_play(run)
    withheld = []
    for block in np.flatnonzero(ledger.withheld).tolist():
        if block not in ledger.canaries:
            rows = steps.select(slice(block * BLOCK_STEPS, (block + 1) * BLOCK_STEPS))
            clips = run_clips("run", rows, np.zeros(BLOCK_STEPS, bool))
            clip = max(clips, key=len)
            withheld.append(Episode(f"block {block}", {"": clip.frames}, clip.actions))
    return withheld


def _less_last_frame(episode: Episode) -> Episode:
    """As the run's own copies are."""
    stop = max(1, len(episode.frames) - 1)
    return dataclasses.replace(
        episode,
        cameras={name: frames[:stop] for name, frames in episode.cameras.items()},
        actions=episode.actions[: stop - 1],
    )
