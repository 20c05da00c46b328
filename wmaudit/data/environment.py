"""Any Gymnasium environment with discrete actions and something to look at."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from wmaudit.config.protocol import ProtocolConfig
from wmaudit.data import images
from wmaudit.data.game import Frame, Outcome
from wmaudit.errors import UserError

_SMALLEST_SIDE = 8  # Anything smaller is taken for a table of numbers.


class Environment:
    """A `Game` whose whole state is a reset's seed and the actions since.

    An ID of the form `module:ID` imports that module, and so runs it.
    """

    def __init__(self, name: str, protocol: ProtocolConfig) -> None:
        self._name, self._protocol = name, protocol
        with self._their_code("make"):
            self._env = gymnasium.make(name)
        actions = self._env.action_space
        if not isinstance(actions, spaces.Discrete):
            raise UserError(
                f"{name} has the actions {_brief(actions)}, and the agents need Discrete."
                "\nWrap it to have those, or record episodes and train on them with --data."
            )
        self.num_actions, self._lowest = int(actions.n), int(actions.start)
        observed = _image_in(self._env.observation_space)
        self._wrappers = str(self._env) if observed else ""
        self._look = observed or self._rendering()

    def reset(self, rng: np.random.Generator) -> Frame:
        self._seed = int(rng.integers(2**31))
        self._restart()
        return self._observe()

    def step(self, action: int) -> Outcome:
        reward = 0.0
        for _ in range(self._protocol.frame_skip):
            earned, terminated, truncated = self._act(action)
            reward += earned
            if terminated or truncated:
                break
        if not math.isfinite(reward):
            raise UserError(f"{self._name} gave the reward {reward}. Keep it finite.")
        capped = len(self._taken) >= self._protocol.max_frames
        return Outcome(self._observe(), reward, terminated, truncated or capped)

    def save(self) -> bytes:
        return b""

    def restore(self, saved: bytes) -> None:
        """Every reset is seeded, so it depends on nothing before it."""

    @contextlib.contextmanager
    def detour(self) -> Iterator[None]:
        """Plays the episode again: a copy of many environments silently restarts."""
        taken, frame = list(self._taken), self._frame
        yield
        self._restart()
        ended = any(any(self._act(action)[1:]) for action in taken[:-1])
        if not ended:
            self._act(taken[-1])
        if ended or not np.array_equal(self._observe(), frame):
            raise UserError(
                f"{self._name} cannot be rewound: one seed and the same actions gave "
                "other frames.\nDraw all of its randomness from `self.np_random`."
            )

    def _restart(self) -> None:
        self._taken: list[int] = []
        with self._their_code("reset"):
            self._observation, _ = self._env.reset(seed=self._seed)

    def _act(self, action: int) -> tuple[float, bool, bool]:
        self._taken.append(action)
        with self._their_code("step"):
            result = self._env.step(self._lowest + action)
            self._observation, reward, terminated, truncated, _ = result
            return np.asarray(reward, float).item(), bool(terminated), bool(truncated)

    def _observe(self) -> Frame:
        with self._their_code("get an image from"), images.naming(self._name):
            image = np.asarray(self._look(self._observation))[None]
            images.check_unstacked(self._wrappers, image)
            frame = images.to_rgb(images.channels_last(image))[0]
            self._frame = images.squared(frame, self._protocol.frame_size)
        return self._frame

    def _rendering(self) -> Callable[[Any], Any]:
        if "rgb_array" not in self._env.metadata.get("render_modes", ()):
            raise UserError(
                f"{self._name} observes {_brief(self._env.observation_space)}, which is "
                "not one image, and it has no rgb_array render mode.\n"
                "Give it one of the two; an image is uint8, or floats in [0, 1]."
            )
        with self._their_code("make"):
            self._env.close()
            self._env = env = gymnasium.make(self._name, render_mode="rgb_array")
        return lambda observation: env.render()

    @contextlib.contextmanager
    def _their_code(self, verb: str) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0][:200]
            raise UserError(
                f"Cannot {verb} {self._name}: {type(error).__name__}: {cause}\n"
                "Put that right, then run the command again. "
                "Name an environment of your own as --env=MODULE:ID."
            ) from error


def _image_in(space: spaces.Space) -> Callable[[Any], Any] | None:
    """What takes the image out of an observation, if that holds exactly one."""
    if isinstance(space, spaces.Dict):
        keys = [key for key, part in space.items() if _is_image(part)]
        return (lambda observation: observation[keys[0]]) if len(keys) == 1 else None
    return (lambda observation: observation) if _is_image(space) else None


def _is_image(space: spaces.Space) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3):
        return False
    _, *sides, channels = images.channels_last(space.low[None]).shape
    white = 1 if space.low.dtype.kind in "fb" else 255
    in_range = space.low.min() >= 0 and space.high.max() == white
    return bool(in_range) and channels in (1, 3) and min(sides) >= _SMALLEST_SIDE


def _brief(space: spaces.Space) -> str:
    return f"{type(space).__name__}{space.shape or ''}"
