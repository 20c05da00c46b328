"""Batches of windows, and what a model imagines from them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.protocols.windows import Window
from wmaudit.audit.result import CONTEXT, HORIZON, POLICIES
from wmaudit.core.specs import Discrete
from wmaudit.core.world_model import WorldModel, action_spec_of

# What a window's random numbers are for.
_MODEL, _ACTIONS = 0, 1


@dataclasses.dataclass(frozen=True)
class Batch:
    """Windows padded to one size, so that a jitted model is compiled once."""

    frames: NDArray[np.uint8]  # [B, WINDOW, height, width, 3]
    actions: NDArray  # [B, WINDOW - 1]
    keys: Sequence[int]
    seed: int

    def seeds(self, draw: int) -> NDArray[np.int32]:
        return np.array([r.integers(2**31) for r in self.rngs(_MODEL, draw)], np.int32)

    def rngs(self, *purpose: int) -> list[np.random.Generator]:
        return [np.random.default_rng([self.seed, key, *purpose]) for key in self.keys]


def in_batches(count: int, size: int) -> list[NDArray[np.intp]]:
    return [np.arange(i, min(i + size, count)) for i in range(0, count, size)]


def gather(windows: Sequence[Window], size: int, seed: int) -> Batch:
    padded = [*windows, *[windows[-1]] * (size - len(windows))]
    return Batch(
        np.stack([window.clip.frames for window in padded]),
        np.stack([window.clip.actions for window in padded]),
        [window.key for window in padded],
        seed,
    )


def imagine(model: WorldModel, batch: Batch, policy: str | None, draw: int = 0) -> Any:
    """The HORIZON frames after the context, under `policy` or else the true actions."""
    seeds = batch.seeds(draw)
    state = model.encode(
        batch.frames[:, :CONTEXT], batch.actions[:, : CONTEXT - 1], seeds
    )
    actions = batch.actions[:, CONTEXT - 1 :]
    if policy is not None:
        rngs = batch.rngs(_ACTIONS, POLICIES.index(policy))
        lasts = batch.actions[:, CONTEXT - 2]
        actions = np.stack(
            [_act(policy, model, *each) for each in zip(lasts, rngs, strict=True)]
        )
    return model.decode(model.imagine(state, actions, seeds))


def _act(
    policy: str, model: WorldModel, last: NDArray, rng: np.random.Generator
) -> NDArray:
    """`last` is the window's last action before it is imagined."""
    drawn: NDArray
    if isinstance(spec := action_spec_of(model), Discrete):
        drawn = rng.integers(spec.size, size=HORIZON, dtype=np.int32)
        noop = np.zeros(())
    else:
        low, high = spec.bounds
        drawn = (low + (high - low) * rng.random((HORIZON, len(low)))).astype(
            np.float32
        )
        # A number that is never zero is a position, and to keep it is to do nothing.
        noop = np.where((low <= 0) & (high >= 0), 0, np.clip(last, low, high))
    held = {"noop": noop, "random": drawn, "repeat": drawn[0]}[policy]
    return np.full(drawn.shape, held, drawn.dtype)
