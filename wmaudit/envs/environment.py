"""Any Gymnasium environment with discrete actions and something to look at."""

import contextlib
import importlib
import math
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from wmaudit.core.errors import UserError
from wmaudit.core.specs import FRAME, Discrete, Observation, Specs
from wmaudit.data import images
from wmaudit.data.contents import Contents
from wmaudit.data.images import Frame
from wmaudit.envs.game import Outcome
from wmaudit.envs.protocol import ProtocolConfig

_SMALLEST_SIDE = 8  # Anything smaller is taken for a table of numbers.
_SURVEY_STEPS = 200  # Of random play, for a picture to appear.


def import_module_of(name: str) -> None:
    """Runs the module in `MODULE:ID`. Call it only with a name that the user typed."""
    if module := name.rpartition(":")[0]:
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.insert(0, here)
        with _their_code(name, "make"):
            importlib.import_module(module)


class Environment:
    """A `Game` whose whole state is a reset's seed and the actions since.

    The module in `MODULE:ID` must have been imported, since the name may come from
    someone else's run.
    """

    def __init__(self, name: str, protocol: ProtocolConfig) -> None:
        self._name, self._protocol = name, protocol
        if (module := name.rpartition(":")[0]) and module not in sys.modules:
            raise UserError(
                f"This run plays {name!r}, which runs the code of the module {module!r}.\n"
                f"If you trust that, give --env={shlex.quote(name)}, or import it first."
            )
        with _their_code(name, "make"):
            self._env = gymnasium.make(name)
        actions = self._env.action_space
        if not isinstance(actions, spaces.Discrete):
            raise UserError(
                f"{name} has the actions {_brief(actions)}, and the agents need Discrete."
                "\nWrap it to have those, or record episodes and train on them with --data."
            )
        self.specs = Specs.of_frames(protocol.frame_size, Discrete(int(actions.n)))
        self._lowest = int(actions.start)
        space = self._env.observation_space
        self._parts: dict[Any, spaces.Space] = (
            dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}
        )
        self._cameras = [key for key, part in self._parts.items() if _is_image(part)]
        self._renders = len(self._cameras) != 1
        if self._renders:
            self._make_rendering()

    def survey(self) -> Contents:
        """Plays a little, to tell what a model would see, and refuses what it misreads."""
        rng, episodes = np.random.default_rng(0), []
        episodes.append([self.reset(rng)[FRAME]])
        for _ in range(_SURVEY_STEPS):
            _, *ended = self._act(int(rng.integers(self.specs.action.size)))
            episodes[-1].append(self._observe())
            latest = np.stack(episodes[-1][-2:])
            if not (images.are_blank(latest) or images.may_be_stacked(latest)):
                break
            if any(ended):
                episodes.append([self.reset(rng)[FRAME]])
        with images.naming(self._name):
            images.check_unstacked(np.stack(max(episodes, key=len)))
        blank = images.are_blank(np.concatenate(episodes))
        if blank and self._renders:
            raise UserError(
                f"{self._name} renders only blank frames, over {_SURVEY_STEPS} steps.\n"
                "Make its rgb_array render work on this machine: it may need a display, "
                "or another SDL_VIDEODRIVER."
            )
        names = {
            key: "observation" if key is None else f"observation[{key!r}]"
            for key in self._parts
        }
        seen = "render()" if self._renders else names.pop(self._cameras[0])
        return Contents(frames=(seen,), left_out=tuple(names.values()), blank=blank)

    def reset(self, rng: np.random.Generator) -> Observation:
        self._seed = int(rng.integers(2**31))
        self._restart()
        return {FRAME: self._observe()}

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
        return Outcome(
            {FRAME: self._observe()}, reward, terminated, truncated or capped
        )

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
        with _their_code(self._name, "reset"):
            self._observation, _ = self._env.reset(seed=self._seed)

    def _act(self, action: int) -> tuple[float, bool, bool]:
        self._taken.append(action)
        with _their_code(self._name, "step"):
            result = self._env.step(self._lowest + action)
            self._observation, reward, terminated, truncated, _ = result
            return np.asarray(reward, float).item(), bool(terminated), bool(truncated)

    def _observe(self) -> Frame:
        with _their_code(self._name, "get an image from"), images.naming(self._name):
            if (image := self._image()) is None:
                raise images.FrameError("None for an image. Make it return an array.")
            frame = images.as_frames(np.asarray(image)[None], 1)[0]
            self._frame = images.resized(frame, (self._protocol.frame_size,) * 2)
        return self._frame

    def _image(self) -> Any:
        if self._renders:
            return self._env.render()
        (key,) = self._cameras
        return self._observation if key is None else self._observation[key]

    def _make_rendering(self) -> None:
        if "rgb_array" not in self._env.metadata.get("render_modes", ()):
            raise UserError(
                f"{self._name} observes {_brief(self._env.observation_space)}, which is "
                "not one image, and it has no rgb_array render mode.\n"
                "Give it one of the two; an image is uint8, or floats in [0, 1]."
            )
        with _their_code(self._name, "make"):
            self._env.close()
            self._env = gymnasium.make(self._name, render_mode="rgb_array")


@contextlib.contextmanager
def _their_code(name: str, verb: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise UserError(
            f"Cannot {verb} {name}: {type(error).__name__}: {cause}\n"
            "Put that right, then run the command again. "
            "Name an environment of your own as --env=MODULE:ID."
        ) from error


def _is_image(space: spaces.Space) -> bool:
    """Whether it declares values that are sure to be read as frames."""
    if not isinstance(space, spaces.Box) or space.low.min(initial=0) < 0:
        return False
    try:
        brightest = images.as_frames(space.high[None], _SMALLEST_SIDE)
    except images.FrameError:
        return False
    return bool(brightest.max() == 255)


def _brief(space: spaces.Space) -> str:
    return f"{type(space).__name__}{space.shape or ''}"
