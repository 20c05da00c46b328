"""The protocols that cover each block of play with windows."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from wmaudit.audit.protocols import windows
from wmaudit.audit.protocols.play import plain_play, run_clips, shadow_clips, trained_on
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.span import PAPER, Span
from wmaudit.core.errors import UserError
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps


def matched(steps: Steps, ledger: Ledger, span: Span = PAPER) -> Sample:
    """A run's member blocks against its withheld blocks."""
    if ledger.holdout == 0:
        raise UserError(
            "This run was trained with --holdout=0, so none of its play is a "
            "non-member.\nUse --protocol=paper, or --non_members=DIR with another "
            "seed's run."
        )
    blocks = len(ledger.withheld)
    bank = run_clips("run", steps, ledger.members(blocks * BLOCK_STEPS))
    chosen = _covering(
        bank,
        span,
        lambda block, start: {
            "unit": block,
            "canary": block in ledger.canaries,
            "age": len(steps.first) - start,
        },
    )
    notes = []
    if missing := blocks - len({window.info.unit for window in chosen}):
        notes.append(
            f"{missing} of {blocks} blocks gave no window: their episodes "
            f"change before {span.length} steps have passed."
        )
    return Sample(
        protocol="matched",
        unit="block",
        by_coin=True,
        holdout=ledger.holdout,
        span=span,
        windows=chosen,
        bank=bank,
        frames=blocks * BLOCK_STEPS,
        notes=tuple(notes),
    )


def shadow(
    run: tuple[Steps, Ledger], other: tuple[Steps, Ledger], span: Span = PAPER
) -> Sample:
    """A run's member blocks against the blocks of another seed's run."""
    members, others = trained_on(*run), shadow_clips(*other)
    chosen = _covering(members, span, lambda block, _: {"unit": 2 * block})
    chosen += _covering(others, span, lambda block, _: {"unit": 2 * block + 1})
    return Sample(
        protocol="shadow",
        unit="block",
        span=span,
        windows=chosen,
        # With its withheld play, or the run would offer fewer matches than its shadow.
        bank=plain_play("run", *run) + others,
        frames=sum(map(len, members + others)),
    )


def converted(steps: Steps, ledger: Ledger, span: Span = PAPER) -> Sample:
    """The end of a converted run's replay against its policy's fresh play."""
    bank = run_clips("run", steps, ledger.members(len(steps.first)))
    chosen = _covering(bank, span, lambda block, _: {"unit": block})
    note = (
        "This run was converted, and withheld nothing. Members come from the last tenth "
        "of its replay, and non-members from fresh play by its final policy. These are "
        "less well matched than withheld blocks, since the policy was still changing."
    )
    return Sample(
        protocol="converted",
        unit="block",
        span=span,
        windows=chosen,
        bank=bank,
        frames=len(steps.first),
        notes=(note,),
    )


def _covering(
    clips: Sequence[Clip], span: Span, info: Callable[[int, int], dict[str, Any]]
) -> list[Window]:
    """`info` is given a window's block and first step. Divergence takes each middle."""
    return [
        dataclasses.replace(
            windows.window_at(
                clip, start, span, **info(block, clip.place.start + start)
            ),
            searched=middle,
        )
        for block, clip, start, middle in windows.by_block(clips, BLOCK_STEPS, span)
    ]
