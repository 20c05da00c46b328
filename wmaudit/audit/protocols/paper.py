"""The protocol of "Imagined Memorisation": windows drawn evenly, which may overlap."""

from collections.abc import Sequence

import numpy as np

from wmaudit.audit.protocols import windows
from wmaudit.audit.protocols.play import plain_play, run_clips, shadow_clips, trained_on
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.span import PAPER
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps

WINDOWS = 200  # On each side.
EPISODE_STEPS = 500  # The one length that the paper gives for its random play.


def against_random_play(
    run: tuple[Steps, Ledger], play: Sequence[Steps], seed: int
) -> Sample:
    """Windows drawn evenly from training data, against one from each of `play`."""
    rng = np.random.default_rng(seed)
    members = trained_on(*run)
    others = [
        clip
        for index, steps in enumerate(play)
        for clip in run_clips(
            f"random play {index}", steps, np.zeros(len(steps.first), bool)
        )
    ]
    chosen = _uniform(members, rng, first_unit=0)
    unit = _next_unit(chosen)
    for clip in others:
        if len(clip) >= PAPER.length:
            start = int(rng.integers(len(clip) - PAPER.length + 1))
            chosen.append(windows.window_at(clip, start, PAPER, unit))
            unit += 1
    notes = []
    if short := sum(len(clip) < PAPER.length for clip in others):
        notes.append(f"{short} random episodes ended before {PAPER.length} steps.")
    return Sample(
        protocol="paper",
        draws=1,
        as_paper=True,
        unit="unit",
        windows=chosen,
        bank=members + others,
        frames=sum(map(len, members + others)),
        notes=("A unit is a block of training data or a random episode.", *notes),
    )


def against_shadow(
    run: tuple[Steps, Ledger], other: tuple[Steps, Ledger], seed: int
) -> Sample:
    """The same, with another seed's run in place of random play."""
    rng = np.random.default_rng(seed)
    members, others = trained_on(*run), shadow_clips(*other)
    chosen = _uniform(members, rng, first_unit=0)
    chosen += _uniform(others, rng, first_unit=_next_unit(chosen))
    return Sample(
        protocol="paper",
        draws=1,
        as_paper=True,
        unit="block",
        windows=chosen,
        # With its withheld play, or the run would offer fewer matches than its shadow.
        bank=windows.by_side(plain_play("run", *run)) + others,
        frames=sum(map(len, members + others)),
    )


def _uniform(
    clips: Sequence[Clip], rng: np.random.Generator, first_unit: int
) -> list[Window]:
    """Windows whose middles share a block are one unit."""
    edges = np.cumsum([0, *(max(len(clip) - PAPER.length + 1, 0) for clip in clips)])
    chosen = []
    for pick in np.sort(rng.permutation(edges[-1])[:WINDOWS]):
        owner = int(np.searchsorted(edges, pick, side="right")) - 1
        clip, start = clips[owner], int(pick - edges[owner])
        block = (clip.place.start + start + PAPER.length // 2) // BLOCK_STEPS
        chosen.append(windows.window_at(clip, start, PAPER, first_unit + block))
    return chosen


def _next_unit(chosen: Sequence[Window]) -> int:
    return max((window.info.unit + 1 for window in chosen), default=0)
