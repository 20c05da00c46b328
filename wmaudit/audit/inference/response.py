"""Whether a model answers its input. One that does not can be cleared of nothing."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Attack, StepLosses, Task
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.core.world_model import Ability, abilities_of

_WINDOWS = 8
_PIXEL = 1e-3  # A quarter of a grey level. Less than this is rounding.
_LOSS = 1e-5  # The same, as a share of a loss.
_NOISE = 1.2  # An answer must be this many times what a second call alone changes.


def ignores_input(task: Task, attacks: Sequence[Attack], scores: Columns) -> bool:
    """Whether other frames and actions change nothing that the attacks look at."""
    model, windows, seed, size = (
        task.model,
        task.sample.windows,
        task.seed,
        task.sizes.batch,
    )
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

    def last_loss(losses: StepLosses) -> Callable[[Batch, Batch], np.ndarray]:
        def loss(own: Batch, other: Batch) -> np.ndarray:
            """Of a window's own last frame, after another window's past."""
            frames = np.concatenate([other.frames[:, :-1], own.frames[:, -1:]], 1)
            batch = Batch(frames, other.actions, own.keys, seed)
            return np.asarray(losses(model, batch, 1))[0, :, -1]

        return loss

    probes = [
        (last_loss(each.one_step), _LOSS * np.abs(scores[Column(each.name)]).mean())
        for each in attacks
        if each.one_step
    ]
    # Sound rollouts are no excuse for an audit whose only scores are constants.
    varied = any(
        Ability.DECODE in a.needs or np.ptp(scores[Column(a.name)]) for a in attacks
    )
    if varied and Ability.DECODE in abilities_of(model):
        probes.insert(0, (imagined, _PIXEL))
    if not probes:
        return not varied
    return not any(_answers(*probe, *pair) for probe in probes for pair in pairs)


def _answers(
    output: Callable[[Batch, Batch], np.ndarray], least: float, own: Batch, other: Batch
) -> bool:
    usual = output(own, own)
    change, noise = output(own, other) - usual, output(own, own) - usual
    above_noise = np.square(change).sum() > _NOISE * np.square(noise).sum()
    return bool(np.abs(change).max() > least and above_noise)
