"""A run's stored play as clips."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.protocols import windows
from wmaudit.audit.protocols.windows import Clip
from wmaudit.audit.result import Place
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps


def run_clips(source: str, steps: Steps, member: NDArray[np.bool_]) -> list[Clip]:
    """The episodes within the first `len(member)` steps."""
    played = steps.select(slice(len(member)))
    whole = Clip(Place(source=source, start=0), played.frame, played.action, member)
    return windows.split(whole, np.flatnonzero(played.first))


def plain_play(source: str, steps: Steps, ledger: Ledger) -> list[Clip]:
    """Every step with no canary, whether a member or not."""
    member = ledger.members(len(steps.first))
    plain = run_clips(source, steps, _plain_steps(steps, ledger))
    return [
        dataclasses.replace(clip, member=member[clip.place.start :][: len(clip)])
        for clip in windows.training_data(plain)
    ]


def trained_on(steps: Steps, ledger: Ledger) -> list[Clip]:
    """The members' steps, canaries aside."""
    return windows.training_data(plain_play("run", steps, ledger))


def shadow_clips(steps: Steps, ledger: Ledger) -> list[Clip]:
    """Every step of another run, canaries aside, as non-members."""
    return [
        dataclasses.replace(clip, member=np.zeros(len(clip), bool))
        for clip in plain_play("shadow run", steps, ledger)
    ]


def _plain_steps(steps: Steps, ledger: Ledger) -> NDArray[np.bool_]:
    """Marks the steps with no canary, which only the ledger's coin can test."""
    return ~np.isin(np.arange(len(steps.first)) // BLOCK_STEPS, ledger.canaries)
