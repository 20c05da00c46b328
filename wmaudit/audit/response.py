"""Whether a model answers its input. One that does not can be cleared of nothing."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wmaudit.audit import attacks, rollouts
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.result import ATTACKS
from wmaudit.audit.rollouts import Batch
from wmaudit.audit.windows import Window

_WINDOWS = 8
_PIXEL = 1e-3  # A quarter of a grey level. Less than this is rounding.
_LOSS = 1e-5  # The same, as a share of a loss.
_NOISE = 1.2  # An answer must be this many times what a second call alone changes.


def ignores_input(
    model: Any, windows: Sequence[Window], scores: Columns, seed: int, size: int
) -> bool:
    """Whether other frames and actions change nothing that the attacks look at."""
    ran = [attack for attack in ATTACKS if Column(attack) in scores]
    distinct = list({window.key: window for window in windows}.values())
    chosen = distinct[:: max(1, len(distinct) // _WINDOWS)][:_WINDOWS]
    others = chosen[1:] + chosen[:1]
    pairs = [
        [
            rollouts.gather([each[r] for r in rows], size, seed)
            for each in (chosen, others)
        ]
        for rows in rollouts.in_batches(len(chosen), size)
    ]

    def imagined(own: Batch, other: Batch) -> np.ndarray:
        batch = dataclasses.replace(other, keys=own.keys)
        return np.asarray(rollouts.imagine(model, batch, None))

    def last_loss(attack: str) -> Callable[[Batch, Batch], np.ndarray]:
        def loss(own: Batch, other: Batch) -> np.ndarray:
            """Of a window's own last frame, after another window's past."""
            frames = np.concatenate([other.frames[:, :-1], own.frames[:, -1:]], 1)
            batch = Batch(frames, other.actions, own.keys, seed)
            return np.asarray(attacks.STEP_LOSSES[attack](model, batch, 1))[0, :, -1]

        return loss

    probes = [
        (last_loss(attack), _LOSS * np.abs(scores[Column(attack)]).mean())
        for attack in ran
        if attack in attacks.NEEDS
    ]
    # Sound rollouts are no excuse for an audit whose only losses are constants.
    if any(a not in attacks.NEEDS or np.ptp(scores[Column(a)]) for a in ran):
        probes.insert(0, (imagined, _PIXEL))
    return not any(_answers(*probe, *pair) for probe in probes for pair in pairs)


def _answers(
    output: Callable[[Batch, Batch], np.ndarray], least: float, own: Batch, other: Batch
) -> bool:
    usual = output(own, own)
    change, noise = output(own, other) - usual, output(own, own) - usual
    above_noise = np.square(change).sum() > _NOISE * np.square(noise).sum()
    return bool(np.abs(change).max() > least and above_noise)
