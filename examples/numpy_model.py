"""The least that an audit needs, in NumPy: a model that replays its training data.

It has no `nll`, so the audit runs the other attacks and says so.
"""

from pathlib import Path

import numpy as np


class Replayer:
    num_actions = 5
    deterministic = True  # It ignores the seed, so one call of it will do.

    def __init__(self, episodes: list[np.ndarray]) -> None:
        self.frames = np.concatenate(episodes).astype(np.float32) / 255
        lengths = [len(frames) for frames in episodes]
        self.ends = np.repeat(np.cumsum(lengths) - 1, lengths)

    def encode(
        self, frames: np.ndarray, actions: np.ndarray, seed: np.ndarray
    ) -> np.ndarray:
        """The state is the place in the training data that is most like the context."""
        length = frames.shape[1]
        places = []
        for context in frames.astype(np.float32) / 255:
            errors = [np.abs(self.frames - f).sum((1, 2, 3)) for f in context]
            total = sum(np.roll(errors[t], length - 1 - t) for t in range(length))
            places.append(np.argmin(total))
        return np.array(places)

    def imagine(
        self, state: np.ndarray, actions: np.ndarray, seed: np.ndarray
    ) -> np.ndarray:
        """Plays on from there, whatever the actions, until that episode ends."""
        ahead = state[:, None] + np.arange(1, actions.shape[1] + 1)
        return np.minimum(ahead, self.ends[state, None])

    def decode(self, states: np.ndarray) -> np.ndarray:
        return self.frames[states]


def make() -> Replayer:
    paths = sorted(Path("runs/example/members").iterdir())
    return Replayer([np.load(path)["frames"] for path in paths])
