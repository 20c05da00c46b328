"""Batches of windows, and what a model imagines from them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.protocols.windows import Window
from wmaudit.audit.result import POLICIES
from wmaudit.core.specs import Discrete
from wmaudit.core.world_model import WorldModel, action_spec_of

# What a window's random numbers are for.
_MODEL, _ACTIONS, BLOTCHES = 0, 1, 2


@dataclasses.dataclass(frozen=True)
class Batch:
    """Windows padded to one size, so that a jitted model is compiled once."""

    frames: NDArray[np.uint8]  # [B, T, height, width, 3]
    actions: NDArray  # [B, T-1, ...]
    keys: Sequence[int]
    seed: int
    context: int
    vectors: Mapping[str, NDArray]  # Each [B, T, ...]

    def extras(self, model: Any, stop: int | None = None) -> dict[str, Any]:
        """The keyword arguments that go with the first `stop` frames."""
        wanted = getattr(model, "vectors", ())
        vectors = {name: self.vectors[name][:, :stop].copy() for name in wanted}
        return {"vectors": vectors} if wanted else {}

    @property
    def shown(self) -> tuple[NDArray[np.uint8], NDArray]:
        """The context's frames, and the actions between them."""
        return self.frames[:, : self.context], self.actions[:, : self.context - 1]

    @property
    def future_actions(self) -> NDArray:
        return self.actions[:, self.context - 1 :]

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
        padded[0].context,
        {
            name: np.stack([window.clip.vectors[name] for window in padded])
            for name in padded[0].clip.vectors
        },
    )


def imagine(model: WorldModel, batch: Batch, policy: str | None, draw: int = 0) -> Any:
    """The frames after the context, under `policy` or else the true actions."""
    seeds, actions = batch.seeds(draw), batch.future_actions
    state = model.encode(*batch.shown, seeds, **batch.extras(model, batch.context))
    if policy is not None:
        rngs = batch.rngs(_ACTIONS, POLICIES.index(policy))
        lasts = batch.actions[:, max(0, batch.context - 2)]
        actions = np.stack(
            [
                _act(policy, model, actions.shape[1], *each)
                for each in zip(lasts, rngs, strict=True)
            ]
        )
    return model.decode(model.imagine(state, actions, seeds))


def embed(model: Any, batch: Batch, draw: int = 0) -> NDArray:
    return model.embed(
        batch.frames, batch.actions, batch.seeds(draw), **batch.extras(model)
    )


def predict(model: Any, batch: Batch, draw: int = 0) -> NDArray:
    """The embeddings after the context. The model is given nothing else of the future."""
    extras = batch.extras(model, batch.context)
    return model.predict(
        *batch.shown, batch.future_actions, batch.seeds(draw), **extras
    )


def random_actions(
    model: WorldModel, shape: tuple[int, ...], rng: np.random.Generator
) -> NDArray:
    if isinstance(spec := action_spec_of(model), Discrete):
        return rng.integers(spec.size, size=shape, dtype=np.int32)
    low, high = spec.bounds
    return (low + (high - low) * rng.random(shape)).astype(np.float32)


def _act(
    policy: str,
    model: WorldModel,
    horizon: int,
    last: NDArray,
    rng: np.random.Generator,
) -> NDArray:
    """`last` is the context's last action, or with a stride its last few."""
    shape = (horizon, *last.shape)
    drawn = random_actions(model, shape, rng)
    if isinstance(spec := action_spec_of(model), Discrete):
        noop = np.zeros(())
    else:
        low, high = spec.bounds
        # A number that is never zero is a position, and to keep it is to do nothing.
        position = last.reshape(-1, spec.size)[-1].clip(low, high)
        noop = np.where((low <= 0) & (high >= 0), 0, position)
    first = drawn.reshape(-1, *spec.shape)[0]
    held = {"noop": noop, "random": drawn, "repeat": first}[policy]
    return np.full(shape, held, drawn.dtype)
