"""Plays imagined actions in the emulator, and measures how far the two part."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from wmaudit.data.steps import blank, stack
from wmaudit.dreams.imagination import Dream
from wmaudit.dreams.play import Pause
from wmaudit.dreams.result import Rollouts
from wmaudit.nets import perceptual


class Branches(NamedTuple):
    rollouts: Rollouts
    truth: NDArray[np.uint8]  # [R, H, height, width, 3]
    imagined: NDArray[np.uint8]


def branch(
    pause: Pause, dreamt: Dream, learnt_reward: Callable[[Any], Any]
) -> Branches:
    """A rollout for each game that has a future. `dreamt` is on the host."""
    count, horizon = dreamt.frame.shape[:2]
    specs = next(iter(pause.ready.values())).specs
    truth = stack([blank(horizon, specs)] * count)
    real = np.zeros((count, horizon), bool)
    for game, player in pause.ready.items():
        for depth, row in enumerate(player.detour(dreamt.action[game].tolist())):
            real[game, depth] = True
            for name, column in truth.columns.items():
                column[game, depth] = row.columns[name]
    kept = np.flatnonzero(real[:, 0])
    distance = np.zeros(real.shape, np.float32)
    for game in kept.tolist():
        pair = perceptual.embed(
            np.stack([truth.frame[game] / np.float32(255), dreamt.frame[game]])
        )
        distance[game] = perceptual.distance(*pair)
    errors = {
        "lpips": distance,
        "reward": np.abs(dreamt.reward - np.asarray(learnt_reward(truth.reward))),
        "end": np.asarray(dreamt.ended != truth.terminal, np.float32),
    }
    rollouts = Rollouts(
        np.arange(count),
        pause.played,
        real,
        errors,
        {name: np.asarray(score) for name, score in dreamt.scores.items()},
    )
    imagined = np.rint(dreamt.frame * 255).astype(np.uint8)
    return jax.tree.map(lambda x: x[kept], Branches(rollouts, truth.frame, imagined))
