"""Models whose memory is known exactly: none at all, or one that was put there."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.result import CONTEXT
from wmaudit.audit.windows import WINDOW, Clip


class _State(NamedTuple):
    context: NDArray[np.uint8]  # [B, CONTEXT, height, width, 3]
    actions: NDArray  # [B, CONTEXT - 1]


class PlantedModel:
    """Predicts that the last frame fades into the mean of its context.

    Where the context is in `memory`, it mixes in a share `strength` of what came next
    there. With no memory it has seen no data, so any leak found in it is false.
    """

    def __init__(
        self, num_actions: int, memory: Sequence[Clip] = (), strength: float = 1.0
    ) -> None:
        self.num_actions, self._strength = num_actions, strength
        self._memory = {
            _key(clip.frames[start:], clip.actions[start:]): clip.frames[start:]
            for clip in memory
            for start in range(len(clip) - WINDOW + 1)
        }

    def encode(self, frames: NDArray, actions: NDArray, seed: NDArray) -> _State:
        return _State(frames, actions)

    def imagine(self, state: _State, actions: NDArray, seed: NDArray) -> NDArray:
        context = _floats(state.context)
        rates = np.array([np.random.default_rng(s).uniform(0.02, 0.1) for s in seed])
        changes = 1 + np.cumsum(actions != 0, axis=1)
        kept = np.exp(-rates[:, None] * changes, dtype=np.float32)
        kept = kept[..., None, None, None]
        mean = context.mean(1, keepdims=True)
        return self._recalling(mean + kept * (context[:, -1:] - mean), *state, CONTEXT)

    def decode(self, states: NDArray) -> NDArray:
        return states

    def nll(self, frames: NDArray, actions: NDArray, seed: NDArray) -> NDArray:
        predicted = self._recalling(_floats(frames[:, :-1]), frames, actions, 1)
        return np.square(predicted - _floats(frames[:, 1:])).mean((2, 3, 4)) / 2

    def _recalling(
        self, guesses: NDArray, frames: NDArray, actions: NDArray, first: int
    ) -> NDArray:
        """`guesses` are for the steps from `first` on, and are changed in place."""
        for guess, *context in zip(guesses, frames, actions, strict=True):
            known = self._memory.get(_key(*context))
            if known is not None:
                truth = _floats(known[first : first + len(guess)])
                guess += self._strength * (truth - guess)
        return guesses


def _key(frames: NDArray, actions: NDArray) -> bytes:
    content = frames[:CONTEXT].tobytes() + actions[: CONTEXT - 1].astype(int).tobytes()
    return hashlib.sha256(content).digest()


def _floats(frames: NDArray) -> NDArray[np.float32]:
    return frames / np.float32(255)
