"""A run's stored play as clips."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import windows
from wmaudit.audit.result import Place
from wmaudit.audit.windows import Clip
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps


def run_clips(source: str, steps: Steps, member: NDArray[np.bool_]) -> list[Clip]:
    """The episodes within the first `len(member)` steps."""
    played = steps.select(slice(len(member)))
    whole = Clip(Place(source=source, start=0), played.frame, played.action, member)
    return windows.split(whole, np.flatnonzero(played.first))


def trained_on(steps: Steps, ledger: Ledger) -> list[Clip]:
    """The members' steps, canaries aside."""
    member = ledger.members(len(steps.first)) & _plain_steps(steps, ledger)
    return windows.training_data(run_clips("run", steps, member))


def shadow_clips(steps: Steps, ledger: Ledger) -> list[Clip]:
    """Every step of another run, canaries aside, as non-members."""
    plain = run_clips("shadow run", steps, _plain_steps(steps, ledger))
    return [
        dataclasses.replace(clip, member=~clip.member)
        for clip in windows.training_data(plain)
    ]


def _plain_steps(steps: Steps, ledger: Ledger) -> NDArray[np.bool_]:
    """Marks the steps with no canary, which only the ledger's coin can test."""
    return ~np.isin(np.arange(len(steps.first)) // BLOCK_STEPS, ledger.canaries)
