"""A tiny pixel game: which of three lanes is lit says which action pays."""

import contextlib
import copy

import numpy as np

from wmaudit.core.specs import FRAME, Discrete, Specs
from wmaudit.envs.game import Outcome

ROUNDS = 8
BEST_RETURN = float(ROUNDS)
RANDOM_RETURN = ROUNDS / 3


class Catch:
    """A ball shows in a random lane, and the action that names that lane earns 1."""

    def __init__(self, source, protocol):
        self.specs = Specs.of_frames(protocol.frame_size, Discrete(3))
        self._size = protocol.frame_size

    def reset(self, rng):
        self._rng, self._round = rng, 0
        return self._serve()

    def step(self, action):
        reward = float(action == self._lane)
        self._round += 1
        return Outcome(self._serve(), reward, over=self._round == ROUNDS)

    def save(self):
        return b""

    def restore(self, saved):
        pass

    @contextlib.contextmanager
    def detour(self):
        before = copy.deepcopy(vars(self))
        yield
        vars(self).update(before)

    def _serve(self):
        self._lane = int(self._rng.integers(3))
        frame = np.zeros((self._size, self._size, 3), np.uint8)
        cell = self._size // 4
        frame[: 2 * cell, self._lane * cell : (self._lane + 1) * cell, self._lane] = 255
        frame[-cell:, : self._size * self._round // ROUNDS] = 255  # A clock.
        return {FRAME: frame}
