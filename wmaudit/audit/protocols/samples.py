"""What an audit scores: labelled windows, and the bank that divergence searches."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wmaudit.audit.notes import Listing
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.span import PAPER, Span
from wmaudit.core.errors import UserError
from wmaudit.core.specs import MIN_SIDE


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sample:
    protocol: str  # Only its name: nothing depends on it.
    unit: str
    # Whether our own random draw made the labels, so that nothing confounds them.
    by_coin: bool = False
    holdout: float | None = (
        None  # Its chance to withhold, if each unit had its own coin.
    )
    span: Span = PAPER
    windows: list[Window]
    # Members and non-members alike, or only members would find theirs.
    bank: list[Clip]
    searchable: list[Clip] | None = None  # If divergence may search only part of it.
    frames: int  # In all the data that the verdict speaks for.
    cameras: tuple[str, ...] = ()
    episodes: int | None = None  # Distinct ones on both sides, if they are recordings.
    # By source, the copies of it that are not scored.
    copies: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    draws: int = 4  # Of the model's randomness, for each score but a search's.
    as_paper: bool = False  # Whether the paper's own figures are taken too.
    notes: tuple[str | Listing, ...] = ()
    why_no_groups: str = "An agent's own play has no groups."

    def __post_init__(self) -> None:
        if not self.windows:
            raise UserError(
                f"There is nothing to audit: no {self.unit} holds {self.span.reach} "
                "consecutive frames of one episode.\nGive a shorter --context or "
                "--horizon, or use longer episodes."
            )
        if min(self.frame_shape[:2]) < MIN_SIDE:
            raise UserError(
                f"LPIPS needs frames of {MIN_SIDE} pixels or more, and these have "
                f"{min(self.frame_shape[:2])}. Train with larger frames."
            )

    def noting(self, more: Iterable[str | Listing]) -> "Sample":
        return dataclasses.replace(self, notes=(*self.notes, *more))

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.bank[0].frames.shape[1:]

    def banks(self) -> list[list[Clip]]:
        """The bank in the parts that are searched apart: the paper's own is first."""
        if not self.as_paper:
            return [self.searchable or self.bank]
        sides = ([c for c in self.bank if c.member[0] == m] for m in (True, False))
        return [side for side in sides if side]

    def coverage(self, only_searched: bool = False) -> float:
        """The share of frames that lie in a window, or in one that divergence takes."""
        starts = collections.defaultdict(list)
        for window in self.windows:
            if window.searched or not only_searched:
                place = window.info.place
                starts[place.source, place.camera].append(
                    place.start // self.span.stride
                )
        gaps = (np.diff(np.sort(each), append=np.inf) for each in starts.values())
        return float(
            sum(np.minimum(g, self.span.length).sum() for g in gaps) / self.frames
        )
