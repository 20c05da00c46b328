"""Atari games on the Arcade Learning Environment, under a given protocol."""

import contextlib
from collections.abc import Iterator

import ale_py
import ale_py.roms
import cv2
import numpy as np
from PIL import Image

from wmaudit.core.specs import FRAME, Discrete, Observation, Specs
from wmaudit.data.images import Frame
from wmaudit.envs.game import Outcome
from wmaudit.envs.protocol import ProtocolConfig

_NOOP = ale_py.Action.NOOP


class Atari:
    """A `Game` in which action 0 does nothing."""

    def __init__(self, rom: str, protocol: ProtocolConfig) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._ale = ale_py.ALEInterface()
        # ALE reads these when the ROM loads. Sticky actions are drawn here instead,
        # because ALE's saved states leave out the action that would be repeated.
        self._ale.setFloat("repeat_action_probability", 0.0)
        self._ale.setInt("random_seed", 0)
        self._ale.loadROM(str(ale_py.roms.get_rom_path(rom)))
        self._protocol = protocol
        self._actions = (
            self._ale.getLegalActionSet()
            if protocol.all_actions
            else self._ale.getMinimalActionSet()
        )
        self._screens = np.zeros((2, *self._ale.getScreenDims(), 3), np.uint8)
        self.specs = Specs.of_frames(protocol.frame_size, Discrete(len(self._actions)))

    def reset(self, rng: np.random.Generator) -> Observation:
        self._rng = rng
        self._held = _NOOP
        self._frames = 0
        self._ale.reset_game()
        protocol = self._protocol
        for _ in range(rng.integers(protocol.min_noops, protocol.max_noops + 1)):
            self._ale.act(_NOOP)
            if self._ale.game_over():
                self._ale.reset_game()
        self._screens[0] = 0
        return {FRAME: self._observe()}

    def step(self, action: int) -> Outcome:
        protocol, ale = self._protocol, self._ale
        lives, reward = ale.lives(), 0.0
        for remaining in reversed(range(protocol.frame_skip)):
            if not protocol.sticky or self._rng.random() >= protocol.sticky:
                self._held = self._actions[action]
            reward += ale.act(self._held)
            self._frames += 1
            if remaining == 1:
                ale.getScreenRGB(self._screens[0])
            if ale.game_over():
                break
        return Outcome(
            observation={FRAME: self._observe()},
            reward=reward,
            over=ale.game_over(),
            cut_off=self._frames >= protocol.max_frames,
            life_lost=ale.lives() < lives,
        )

    def save(self) -> bytes:
        return self._ale.cloneState(include_rng=True).serialize()

    def restore(self, saved: bytes) -> None:
        self._ale.restoreState(ale_py.ALEState(saved))

    @contextlib.contextmanager
    def detour(self) -> Iterator[None]:
        """In this same emulator: Qbert goes astray in one that has not been stepped."""
        saved, draws = self.save(), self._rng.bit_generator.state
        outside_ale = self._held, self._frames, self._screens.copy()
        yield
        self.restore(saved)
        self._rng.bit_generator.state = draws
        self._held, self._frames, self._screens = outside_ale

    def _observe(self) -> Frame:
        """Sprites flicker, so a frame is the maximum of the last two screens."""
        self._ale.getScreenRGB(self._screens[1])
        size = (self._protocol.frame_size,) * 2
        if self._protocol.resize == "area":
            screen = np.maximum(*self._screens)
            return np.asarray(cv2.resize(screen, size, interpolation=cv2.INTER_AREA))
        method = Image.Resampling[self._protocol.resize.upper()]
        before, after = (
            np.asarray(Image.fromarray(screen).resize(size, method))
            for screen in self._screens
        )
        return np.maximum(before, after)
