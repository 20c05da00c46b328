"""The protocols that take one window from the middle of each block of play."""

from wmaudit.audit import windows
from wmaudit.audit.protocols.play import run_clips, shadow_clips, trained_on
from wmaudit.audit.samples import Sample
from wmaudit.audit.windows import WINDOW, Window
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps
from wmaudit.errors import UserError


def matched(steps: Steps, ledger: Ledger) -> Sample:
    """A run's member blocks against its withheld blocks."""
    if ledger.holdout == 0:
        raise UserError(
            "This run was trained with --holdout=0, so none of its play is a "
            "non-member.\nUse --protocol=paper, or --non_members=DIR with another "
            "seed's run."
        )
    blocks = len(ledger.withheld)
    bank = run_clips("run", steps, ledger.members(blocks * BLOCK_STEPS))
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
    members, others = trained_on(*run), shadow_clips(*other)
    chosen: list[Window] = []
    for clips in (members, others):
        for _, clip, start in windows.middles(clips, BLOCK_STEPS):
            chosen.append(windows.window_at(clip, start, unit=len(chosen)))
    return Sample(
        protocol="shadow", unit="block", windows=chosen, bank=members + others
    )


def converted(steps: Steps, ledger: Ledger) -> Sample:
    """The end of a converted run's replay against its policy's fresh play."""
    bank = run_clips("run", steps, ledger.members(len(steps.first)))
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
