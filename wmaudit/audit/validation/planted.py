"""Models whose memory is known exactly: none at all, or one that was put there."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.protocols.windows import Clip
from wmaudit.audit.span import PAPER
from wmaudit.core.world_model import action_spec_of
from wmaudit.data import digests


class _State(NamedTuple):
    context: NDArray[np.uint8]  # [B, context, height, width, 3]
    actions: NDArray  # [B, context - 1]


class _Memory(NamedTuple):
    frames: NDArray[np.uint8]  # From the context on.
    digest: int  # Of a window's worth of them.


class PlantedModel:
    """Predicts that the last frame fades into the mean of its context.

    Where the context is in `memory`, it mixes in a share `strength` of what came next
    there; a negative share moves away from it. With no memory it has seen no data, so
    any leak found in it is false.
    """

    def __init__(
        self,
        num_actions: int,
        memory: Sequence[Clip] = (),
        strength: float = 1.0,
        action_range: NDArray | None = None,
    ) -> None:
        self.num_actions, self.action_range = num_actions, action_range
        self._strength = strength
        self._memory: dict[Hashable, _Memory] = {}
        for clip in memory:
            frames = digests.of_frames(clip.frames)
            for start, whole in enumerate(
                digests.of_sequences(frames, PAPER.length).tolist()
            ):
                key = _key(frames[start:], clip.actions[start:])
                self._memory[key] = _Memory(clip.frames[start:], whole)

    def identity(self, clip: Clip) -> tuple[object, ...]:
        """Equal for any two of these models that treat this window alike."""
        known = self._recall(clip.frames, clip.actions)
        return type(self), known and (known.digest, self._strength)

    def encode(self, frames: NDArray, actions: NDArray, seed: NDArray) -> _State:
        return _State(frames, actions)

    def imagine(self, state: _State, actions: NDArray, seed: NDArray) -> NDArray:
        context = _floats(state.context)
        rates = np.array([np.random.default_rng(s).uniform(0.02, 0.1) for s in seed])
        effort = np.minimum(np.abs(np.atleast_3d(actions)).max(-1), 1)
        kept = np.exp(-rates[:, None] * (1 + effort.cumsum(1)), dtype=np.float32)
        kept = kept[..., None, None, None]
        mean = context.mean(1, keepdims=True)
        return self._recalling(
            mean + kept * (context[:, -1:] - mean), *state, PAPER.context
        )

    def decode(self, states: NDArray) -> NDArray:
        return states

    def nll(self, frames: NDArray, actions: NDArray, seed: NDArray) -> NDArray:
        predicted = self._recalling(_floats(frames[:, :-1]), frames, actions, 1)
        return np.square(predicted - _floats(frames[:, 1:])).mean((2, 3, 4)) / 2

    def _recall(self, frames: NDArray, actions: NDArray) -> _Memory | None:
        if not self._memory:
            return None
        return self._memory.get(
            _key(digests.of_frames(frames[: PAPER.context]), actions)
        )

    def _recalling(
        self, guesses: NDArray, frames: NDArray, actions: NDArray, first: int
    ) -> NDArray:
        """`guesses` are for the steps from `first` on, and are changed in place."""
        for guess, *context in zip(guesses, frames, actions, strict=True):
            if known := self._recall(*context):
                truth = _floats(known.frames[first : first + len(guess)])
                guess[:] = np.clip(guess + self._strength * (truth - guess), 0, 1)
        return guesses


class GreyModel(PlantedModel):
    """Draws grey whatever it is shown. Its loss is that of the grey."""

    def imagine(self, state: _State, actions: NDArray, seed: NDArray) -> NDArray:
        return np.full((*actions.shape[:2], *state.context.shape[2:]), 0.5, np.float32)

    def nll(self, frames: NDArray, actions: NDArray, seed: NDArray) -> NDArray:
        return np.square(0.5 - _floats(frames[:, 1:])).mean((2, 3, 4)) / 2


class SteeredModel(PlantedModel):
    """Has learnt from `other` recordings which action goes with which change of frame.

    Its loss is how badly the two agree, so it notices actions that are a step late.
    """

    def __init__(
        self, num_actions: int, other: Sequence[Clip], action_range: NDArray | None
    ) -> None:
        super().__init__(num_actions, action_range=action_range)
        changes = np.concatenate([_changes(clip.frames) for clip in other])
        actions = np.concatenate([self._vectors(clip.actions) for clip in other])
        gram = changes.T @ changes
        ridge = np.trace(gram) / len(gram) * np.eye(len(gram), dtype=np.float32)
        self._usual = actions.mean(0)
        self._weights = np.linalg.solve(
            gram + ridge, changes.T @ (actions - self._usual)
        )

    def nll(self, frames: NDArray, actions: NDArray, seed: NDArray) -> NDArray:
        guessed = self._usual + _changes(frames) @ self._weights
        return np.square(guessed - self._vectors(actions)).sum(-1)

    def _vectors(self, actions: NDArray) -> NDArray:
        return action_spec_of(self).vectors(actions).astype(np.float64)


def _changes(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    """`[..., T-1, D]`, at 16 pixels a side."""
    *leading, side, _, _ = frames.shape
    cells = _floats(frames).reshape(*leading, 16, side // 16, 16, side // 16, 3)
    return np.diff(cells.mean((-4, -2)).reshape(*leading, -1), axis=-2)


def _key(frames: digests.Digests, actions: NDArray) -> bytes:
    return (
        frames[: PAPER.context].tobytes()
        + actions[: PAPER.context - 1].astype(float).tobytes()
    )


def _floats(frames: NDArray) -> NDArray[np.float32]:
    return frames / np.float32(255)
