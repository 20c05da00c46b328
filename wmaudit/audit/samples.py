"""What an audit scores: labelled windows, and the bank that divergence searches."""

import dataclasses

from wmaudit.audit.windows import WINDOW, Clip, Window
from wmaudit.data.episodes import MIN_SIDE
from wmaudit.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sample:
    protocol: str
    unit: str
    windows: list[Window]
    # Members and non-members alike, or only members would find theirs.
    bank: list[Clip]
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
