"""The protocols: which windows are members, which are not, and what the bank holds."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wmaudit.audit import windows
from wmaudit.audit.result import Place
from wmaudit.audit.windows import WINDOW, Clip, Window
from wmaudit.data.episodes import MIN_SIDE, Episode
from wmaudit.data.images import squared
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps
from wmaudit.errors import UserError

PAPER_WINDOWS = 200  # On each side.
PAPER_EPISODE_STEPS = 500  # The one length that the paper gives for its random play.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sample:
    protocol: str
    unit: str
    windows: list[Window]
    bank: list[
        Clip
    ]  # Members and non-members alike, or only members would find theirs.
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.windows:
            raise UserError(
                f"There is nothing to audit: no {self.unit} holds {WINDOW} consecutive "
                "frames of one episode.\nTrain for longer, or use longer episodes."
            )
        if min(self.frame_shape[:2]) < MIN_SIDE:
            raise UserError(
                f"LPIPS needs frames of {MIN_SIDE} pixels or more, and these have "
                f"{min(self.frame_shape[:2])}. Train with larger frames."
            )

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.bank[0].frames.shape[1:]

    @property
    def draws(self) -> int:
        """Of the model's randomness, for each score but divergence."""
        return 1 if self.protocol == "paper" else 4

    def banks(self) -> list[list[Clip]]:
        """The bank in the parts that are searched apart: the paper's own is first."""
        if self.protocol != "paper":
            return [self.bank]
        sides = ([c for c in self.bank if c.member[0] == m] for m in (True, False))
        return [side for side in sides if side]

    @property
    def by_coin(self) -> bool:
        """Whether the ledger's coin made the labels, so that nothing confounds them."""
        return self.protocol == "matched"


def matched(steps: Steps, ledger: Ledger) -> Sample:
    """A run's member blocks against its withheld blocks."""
    if ledger.holdout == 0:
        raise UserError(
            "This run was trained with --holdout=0, so none of its play is a "
            "non-member.\nUse --protocol=paper, or --non_members=DIR with another "
            "seed's run."
        )
    blocks = len(ledger.withheld)
    bank = _run_clips("run", steps, ledger.members(blocks * BLOCK_STEPS))
    chosen = [
        windows.window_at(
            clip,
            start,
            unit=block,
            canary=block in ledger.canaries,
            age=len(steps.first) - clip.place.start - start,
        )
        for block, clip, start in windows.middles(bank, BLOCK_STEPS)
    ]
    notes = []
    if len(chosen) < blocks:
        notes.append(
            f"{blocks - len(chosen)} of {blocks} blocks gave no window: their episodes "
            f"change before {WINDOW} steps have passed."
        )
    return Sample(
        protocol="matched", unit="block", windows=chosen, bank=bank, notes=tuple(notes)
    )


def shadow(run: tuple[Steps, Ledger], other: tuple[Steps, Ledger]) -> Sample:
    """A run's member blocks against the blocks of another seed's run."""
    members, others = _trained_on(*run), _shadow_clips(*other)
    chosen: list[Window] = []
    for clips in (members, others):
        for _, clip, start in windows.middles(clips, BLOCK_STEPS):
            chosen.append(windows.window_at(clip, start, unit=len(chosen)))
    return Sample(
        protocol="shadow", unit="block", windows=chosen, bank=members + others
    )


def converted(steps: Steps, ledger: Ledger) -> Sample:
    """The end of a converted run's replay against its policy's fresh play."""
    bank = _run_clips("run", steps, ledger.members(len(steps.first)))
    chosen = [
        windows.window_at(clip, start, unit=block)
        for block, clip, start in windows.middles(bank, BLOCK_STEPS)
    ]
    note = (
        "This run was converted, and withheld nothing. Members come from the last tenth "
        "of its replay, and non-members from fresh play by its final policy. These are "
        "less well matched than withheld blocks, since the policy was still changing."
    )
    return Sample(
        protocol="converted", unit="block", windows=chosen, bank=bank, notes=(note,)
    )


def paper(run: tuple[Steps, Ledger], play: Sequence[Steps], seed: int) -> Sample:
    """Windows drawn evenly from training data, against one from each of `play`."""
    rng = np.random.default_rng(seed)
    members = _trained_on(*run)
    others = [
        clip
        for index, steps in enumerate(play)
        for clip in _run_clips(
            f"random play {index}", steps, np.zeros(len(steps.first), bool)
        )
    ]
    chosen = _uniform(members, rng, first_unit=0)
    unit = _next_unit(chosen)
    for clip in others:
        if len(clip) >= WINDOW:
            start = int(rng.integers(len(clip) - WINDOW + 1))
            chosen.append(windows.window_at(clip, start, unit))
            unit += 1
    notes = []
    if short := sum(len(clip) < WINDOW for clip in others):
        notes.append(f"{short} random episodes ended before {WINDOW} steps.")
    return Sample(
        protocol="paper",
        unit="unit",
        windows=chosen,
        bank=members + others,
        notes=("A unit is a block of training data or a random episode.", *notes),
    )


def paper_with_shadow(
    run: tuple[Steps, Ledger], other: tuple[Steps, Ledger], seed: int
) -> Sample:
    """The paper's protocol, with another seed's run in place of random play."""
    rng = np.random.default_rng(seed)
    members, others = _trained_on(*run), _shadow_clips(*other)
    chosen = _uniform(members, rng, first_unit=0)
    chosen += _uniform(others, rng, first_unit=_next_unit(chosen))
    return Sample(protocol="paper", unit="block", windows=chosen, bank=members + others)


def episodes(
    members: Sequence[Episode],
    non_members: Sequence[Episode],
    folders: tuple[Path, Path],
    frame_size: int | None = None,
) -> Sample:
    """Someone's own two sets of episodes, read from `folders`, and perhaps resized."""
    sizes = [side[0].frames.shape[1:3] for side in (members, non_members)]
    if sizes[0] != sizes[1]:
        raise UserError(
            "Members have {}x{} frames and non-members {}x{}. ".format(
                *sizes[0], *sizes[1]
            )
            + "Save both sets in the same way."
        )
    notes = []
    if frame_size and sizes[0] != (frame_size, frame_size):
        members = [_resized(episode, frame_size) for episode in members]
        non_members = [_resized(episode, frame_size) for episode in non_members]
        notes.append(
            f"Frames were resized from {sizes[0][0]}x{sizes[0][1]} to the model's "
            f"{frame_size}x{frame_size}."
        )
    bank = _episode_clips("members", members, folders[0], member=True)
    bank += _episode_clips("non_members", non_members, folders[1], member=False)
    units: dict[tuple[bool, bytes], int] = {}
    chosen: list[Window] = []
    short, copies, both = [], [], []
    for clip in bank:
        member, digest = bool(clip.member[0]), clip.digest()
        if len(clip) < WINDOW:
            short.append(clip)
            continue
        if (member, digest) in units:
            copies.append(clip)
        if (not member, digest) in units:
            both.append(clip)
        unit = units.setdefault((member, digest), len(units))
        for start in windows.spread(len(clip), BLOCK_STEPS):
            chosen.append(windows.window_at(clip, start, unit))
    findings = (
        (short, f"Too short for a window of {WINDOW} frames, and not scored"),
        (both, "On both sides, which hides a leak; remove from the non-members"),
        (copies, "Copies of other episodes on their side, and counted as one"),
    )
    notes += [f"{what}: {_named(clips)}." for clips, what in findings if clips]
    return Sample(
        protocol="episodes",
        unit="episode",
        windows=chosen,
        bank=bank,
        notes=tuple(notes),
    )


def _run_clips(source: str, steps: Steps, member: np.ndarray) -> list[Clip]:
    """The episodes within the first `len(member)` steps."""
    played = steps.select(slice(len(member)))
    whole = Clip(Place(source=source, start=0), played.frame, played.action, member)
    return windows.split(whole, np.flatnonzero(played.first))


def _plain_steps(steps: Steps, ledger: Ledger) -> np.ndarray:
    """Marks the steps with no canary, which only the ledger's coin can test."""
    return ~np.isin(np.arange(len(steps.first)) // BLOCK_STEPS, ledger.canaries)


def _trained_on(steps: Steps, ledger: Ledger) -> list[Clip]:
    member = ledger.members(len(steps.first)) & _plain_steps(steps, ledger)
    return windows.training_data(_run_clips("run", steps, member))


def _shadow_clips(steps: Steps, ledger: Ledger) -> list[Clip]:
    plain = _run_clips("shadow run", steps, _plain_steps(steps, ledger))
    return [
        dataclasses.replace(clip, member=~clip.member)
        for clip in windows.training_data(plain)
    ]


def _uniform(
    clips: Sequence[Clip], rng: np.random.Generator, first_unit: int
) -> list[Window]:
    """Windows that may overlap; those whose middles share a block are one unit."""
    places = [
        (clip, start) for clip in clips for start in range(len(clip) - WINDOW + 1)
    ]
    picks = np.sort(rng.permutation(len(places))[:PAPER_WINDOWS])
    return [
        windows.window_at(
            clip,
            start,
            first_unit + (clip.place.start + start + WINDOW // 2) // BLOCK_STEPS,
        )
        for clip, start in (places[pick] for pick in picks)
    ]


def _next_unit(chosen: Sequence[Window]) -> int:
    return max((window.info.unit + 1 for window in chosen), default=0)


def _resized(episode: Episode, side: int) -> Episode:
    frames = np.stack([squared(frame, side) for frame in episode.frames])
    return dataclasses.replace(episode, frames=frames)


def _episode_clips(
    side: str, files: Sequence[Episode], folder: Path, member: bool
) -> list[Clip]:
    # A source opens with its side, so no spreadsheet takes a file's name for a formula.
    return [
        Clip(
            Place(source=f"{side}/{file.path.relative_to(folder).as_posix()}", start=0),
            file.frames,
            file.actions[: len(file.frames) - 1],
            np.full(len(file.frames), member),
        )
        for file in files
    ]


def _named(clips: Sequence[Clip], most: int = 5) -> str:
    names = ", ".join(clip.place.source for clip in clips[:most])
    return names + (f" and {len(clips) - most} more" if len(clips) > most else "")
