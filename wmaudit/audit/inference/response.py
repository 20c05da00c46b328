"""Whether a model answers its input. One that does not can be cleared of nothing."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Attack, StepLosses, Task
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.protocols.windows import Window
from wmaudit.core.world_model import Ability, abilities_of

_WINDOWS = 8
_PIXEL = 1e-3  # A quarter of a grey level. Less than this is rounding.
_LOSS = 1e-5  # The same, as a share of a loss.
# Of embeddings, as a share of their size. Half precision rounds by as much.
_SPREAD = 1e-3
_NOISE = 1.2  # An answer must be this many times what a second call alone changes.


def ignores_input(task: Task, attacks: Sequence[Attack], scores: Columns) -> bool:
    """Whether other frames and actions change nothing that the attacks look at."""
    model, pairs = task.model, _pairs(task)

    def last_loss(losses: StepLosses) -> Callable[[Batch, Batch], np.ndarray]:
        def loss(own: Batch, other: Batch) -> np.ndarray:
            """Of a window's own last frame, after another window's past."""
            batch = dataclasses.replace(
                other,
                frames=_ending(other.frames, own.frames),
                vectors={
                    k: _ending(other.vectors[k], v) for k, v in own.vectors.items()
                },
                keys=own.keys,
            )
            return np.asarray(losses(model, batch, 1))[0, :, -1]

        return loss

    probes: list[tuple[Callable[[Batch, Batch], np.ndarray], float]] = [
        (last_loss(each.one_step), _LOSS * np.abs(scores[Column(each.name)]).mean())
        for each in attacks
        if each.one_step
    ]
    # Sound rollouts are no excuse for an audit whose only scores are constants.
    varied = any(
        a.needs & {Ability.DECODE, Ability.EMBED} or np.ptp(scores[Column(a.name)])
        for a in attacks
    )
    if varied and Ability.DECODE in abilities_of(model):
        imagine = functools.partial(rollouts.imagine, model, policy=None)
        probes.insert(0, (_seeded_alike(imagine), _PIXEL))
    elif varied and Ability.EMBED in abilities_of(model):
        probes.insert(0, (_seeded_alike(functools.partial(rollouts.predict, model)), 0))
    if not probes:
        return not varied
    return not any(_answers(*probe, *pair) for probe in probes for pair in pairs)


def is_collapsed(task: Task, spread: float | None) -> bool:
    """Whether a model with no decoder gives different frames the same embedding.

    Its error is then near zero everywhere. `spread` is that within a window, if known.
    """
    if abilities_of(task.model) & {Ability.DECODE, Ability.EMBED} != {Ability.EMBED}:
        return False
    if spread is not None and spread < _SPREAD:
        return True
    # Noise alone has a spread too, and so has a code for each frame's position.
    embed = _seeded_alike(functools.partial(rollouts.embed, task.model))
    return not any(_answers(embed, 0, *pair, share=_SPREAD) for pair in _pairs(task))


def _pairs(task: Task) -> list[tuple[Batch, Batch]]:
    """Batches of a few windows, each beside one of other windows."""
    distinct = list({window.key: window for window in task.sample.windows}.values())
    chosen = distinct[:: max(1, len(distinct) // _WINDOWS)][:_WINDOWS]
    others, size = chosen[1:] + chosen[:1], task.sizes.batch

    def batch(windows: list[Window], rows: np.ndarray) -> Batch:
        return rollouts.gather([windows[row] for row in rows], size, task.seed)

    each = rollouts.in_batches(len(chosen), size)
    return [(batch(chosen, rows), batch(others, rows)) for rows in each]


def _seeded_alike(
    output: Callable[[Batch], Any],
) -> Callable[[Batch, Batch], np.ndarray]:
    """The output for another window, under a window's own seeds."""
    return lambda own, other: np.asarray(
        output(dataclasses.replace(other, keys=own.keys))
    )


def _ending(past: np.ndarray, own: np.ndarray) -> np.ndarray:
    return np.concatenate([past[:, :-1], own[:, -1:]], 1)


def _answers(
    output: Callable[[Batch, Batch], np.ndarray],
    least: float,
    own: Batch,
    other: Batch,
    share: float = 0,
) -> bool:
    """The change must exceed `least`, and that `share` of the output's own size."""
    usual = output(own, own)
    least = max(least, share * np.sqrt(np.square(usual, dtype=float).mean()))
    change, noise = output(own, other) - usual, output(own, own) - usual
    above_noise = np.square(change).sum() > _NOISE * np.square(noise).sum()
    return bool(np.abs(change).max() > least and above_noise)
