"""Moves rewards and ends between the row that caused them and the row they arrive with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wmaudit.data.steps import Steps


class Result(NamedTuple):
    """Of one action."""

    reward: float = 0.0
    terminal: bool = False


# From consecutive stored rows, and the result before them, to the rows an agent learns.
Timing = Callable[[Steps, Result], Steps]


def as_caused(rows: Steps, before: Result) -> Steps:
    return rows


def as_arrived(rows: Steps, before: Result) -> Steps:
    """Each in the row of the observation that it came with. None opens an episode."""
    goes_on = ~rows.first
    return rows._replace(
        reward=np.where(goes_on, np.insert(rows.reward, 0, before.reward)[:-1], 0),
        terminal=goes_on & np.insert(rows.terminal, 0, before.terminal)[:-1],
    )


def from_arrived(rows: Steps, last: Result) -> Steps:
    """The way back, given the result of the last row's action."""
    goes_on = np.append(~rows.first, True)[1:]
    return rows._replace(
        reward=np.where(
            goes_on, np.append(rows.reward, np.float32(last.reward))[1:], 0
        ),
        terminal=goes_on & np.append(rows.terminal, last.terminal)[1:],
    )
