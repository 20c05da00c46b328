"""Tells from the frames whether actions were read a step late, or a step early.

What is new in an action cannot show in the frames before it is taken. So this finds how
much it says about what is new in the motion at each lag, given the past of both
(Granger, 1969), and looks for the lag at which that sets in. A policy that reacts to
what it sees ties its actions to earlier motion too, but to that of several steps.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec
from wmaudit.data.episodes import Episode
from wmaudit.data.motion import motion

LATE, ON_TIME, EARLY = -1, 0, 1
_LAGS = range(-3, 2)
_PAST = 3  # Steps of actions, and of motion, that are allowed for.
_SPAN = _PAST + len(_LAGS)  # Steps that one row of the regression takes.
_STEPS, _STRETCH = 5000, 250  # In all, and against one background.
_FEWEST = 200  # Rows. Among fewer, one coincidence can look clear.
_WIDEST = 32  # Numbers of an action, or choices, that are looked at.
# An onset explains this share of variance, and this many times more than the lags before.
# Early actions look like a machine that is slow to answer, so they take more.
_CLEAR = {LATE: (0.1, 8), ON_TIME: (0.1, 8), EARLY: (0.3, 10)}


def check(onsets: Mapping[Path, int | None], order: str) -> None:
    """Refuses folders that are out of step with `order`, the one they were read in.

    If one is out of step and another on time, no order suits both. An audit's blind
    control reports that.
    """
    if ON_TIME in onsets.values():
        return
    for folder, found in onsets.items():
        if found == LATE:
            cause = "the frames move a step before the action that moves them"
            cure = "Give --actions=lead if each led to the frame in its row"
            if order == "lead":
                cure = (
                    "They are late even for --actions=lead, so save them a row earlier"
                )
        elif found == EARLY and order == "lead":
            cause = "read as leading, each action moves the frames only a step later"
            cure = "Give --actions=follow if each followed the frame in its row"
        else:
            continue
        raise UserError(
            f"{folder} has actions that are out of step: {cause}.\n"
            f"{cure}, or give --nocheck_actions to take them as they are."
        )


def opening(episodes: Iterator[Episode]) -> list[Episode]:
    """Takes as many as `onset` reads, so that they need not be decoded twice."""
    taken, steps = [], 0
    for episode in episodes:
        taken.append(episode)
        if (steps := steps + max(1, len(episode.actions))) >= _STEPS:
            break
    return taken


def onset(episodes: Iterable[Episode], spec: ActionSpec) -> int | None:
    """The lag at which actions clearly begin to show. It reads only the first episodes."""
    if not spec.size:
        return None
    actions, moves = _rows(episodes, spec)
    if len(actions) < _FEWEST:
        return None
    shares = {}
    for index, lag in enumerate(_LAGS):
        shares[lag] = _explained(actions, moves[:, index : index + _PAST + 1])
    for lag, (least, factor) in _CLEAR.items():
        before = max(shares[lag - 1], shares[lag - 2])
        if shares[lag] >= max(least, factor * before):
            return lag
    return None


def _rows(episodes: Iterable[Episode], spec: ActionSpec) -> tuple[NDArray, NDArray]:
    """Each action after its past, `[N, _PAST + 1, A]`, and motion, `[N, _SPAN, M]`."""
    actions, moves, left = [], [], _STEPS
    for episode in episodes:
        taken = spec.vectors(episode.actions[:left])
        for start in range(0, len(taken) - _SPAN + 1, _STRETCH):
            stretch = taken[start : start + _STRETCH, :_WIDEST]
            moved = motion(episode.frames[start : start + len(stretch) + 1])
            actions.append(_spans(stretch)[:, -_LAGS[0] : -_LAGS[-1]])
            moves.append(_spans(_tamed(moved)))
        if (left := left - len(taken)) <= 0:
            break
    if not actions:
        return np.zeros(0), np.zeros(0)
    return np.concatenate(actions, dtype=float), np.concatenate(moves, dtype=float)


def _spans(series: NDArray) -> NDArray:
    return sliding_window_view(series, _SPAN, axis=0).swapaxes(1, 2)


def _tamed(moved: NDArray) -> NDArray:
    """So that neither a bright scene nor a cut outweighs the rest."""
    centred = moved - np.median(moved, axis=0)
    scale = np.abs(centred).mean(0)
    return np.arcsinh(centred / np.where(scale > 0, scale, 1))


def _explained(actions: NDArray, moves: NDArray) -> float:
    """The top squared canonical correlation of the last steps, given the earlier ones.

    It is never put below what chance would give.
    """
    pasts = (each[:, :-1].reshape(len(each), -1) for each in (actions, moves))
    known = _basis(np.hstack(list(pasts)))
    new_action, new_motion = (_basis(each[:, -1], known) for each in (actions, moves))
    free = max(1, len(actions) - known.shape[1] - 1)
    if not (new_action.size and new_motion.size):
        return 0.0
    chance = (new_action.shape[1] ** 0.5 + new_motion.shape[1] ** 0.5) ** 2 / free
    overlap = new_action.T @ new_motion
    return max(chance, float(np.linalg.eigvalsh(overlap.T @ overlap)[-1]))


def _basis(columns: NDArray, known: NDArray | None = None) -> NDArray:
    """Orthonormal, for what varies in `columns` beyond the basis `known`."""
    centred = columns - columns.mean(0)
    centred = centred[:, np.ptp(columns, axis=0) > 0]
    centred /= np.linalg.norm(centred, axis=0)
    if known is not None:
        centred -= known @ (known.T @ centred)
    squares, directions = np.linalg.eigh(centred.T @ centred)
    kept = squares > 1e-8
    return centred @ directions[:, kept] / np.sqrt(squares[kept])
