"""Gymnasium environments, named as `tests.corridor:ID`."""

import itertools
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

LENGTH, LIMIT = 8, 70
_RESETS = itertools.count()


class Corridor(gymnasium.Env):
    """A lit column moves by the action, from -1 to 1. The right end pays and ends it."""

    def __init__(self, layout="rgb", drifts=False, width=LENGTH):
        self._layout, self._drifts = layout, drifts
        self.action_space = spaces.Discrete(3, start=-1)
        self._screen = np.zeros((LENGTH, width, 3), np.uint8)
        example = self._image()
        white = 1 if example.dtype.kind == "f" else 255
        self.observation_space = spaces.Box(0, white, example.shape, example.dtype)
        if layout == "dict":
            parts = {"camera": self.observation_space, "at": spaces.Discrete(LENGTH)}
            self.observation_space = spaces.Dict(parts)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._at = int(self.np_random.integers(3))
        self._shade = next(_RESETS) % 200 if self._drifts else 0
        return self._observe(), {}

    def step(self, action):
        assert action in (-1, 0, 1)
        self._at = max(0, self._at + action)
        ended = self._at == LENGTH - 1
        return self._observe(), float(ended), ended, False, {}

    def _observe(self):
        self._screen[:] = self._shade  # One buffer, as fast environments keep.
        self._screen[:, self._at] = 255
        image = self._image()
        return {"camera": image, "at": self._at} if self._layout == "dict" else image

    def _image(self):
        return {
            "grey": self._screen[..., 0],
            "floats_channels_first": np.float32(self._screen.transpose(2, 0, 1) / 255),
        }.get(self._layout, self._screen)


class Unlit(Corridor):
    """It observes a number, and renders black until the column has moved so far."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def __init__(self, lit_at, render_mode=None):
        super().__init__()
        self._lit_at, self.render_mode = lit_at, render_mode
        self.observation_space = spaces.Discrete(LENGTH)

    def render(self):
        return super()._observe() * np.uint8(self._at >= self._lit_at)

    def _observe(self):
        return self._at


gymnasium.register("black-v0", Unlit, disable_env_checker=True, kwargs={"lit_at": 99})
gymnasium.register("dim-v0", Unlit, disable_env_checker=True, kwargs={"lit_at": 4})

LAYOUTS = ("rgb", "grey", "floats_channels_first", "dict")
for _name, _options in {
    **{layout: {"layout": layout} for layout in LAYOUTS},
    "drifts": {"drifts": True},
    "narrow": {"width": 5},
}.items():
    gymnasium.register(
        f"{_name}-v0",
        Corridor,
        max_episode_steps=LIMIT,
        disable_env_checker=True,
        kwargs=_options,
    )

_WRAPPED = {
    "floats_to_255": lambda: wrappers.TransformObservation(
        Corridor(), np.float32, None
    ),
    "stacked": lambda: wrappers.FrameStackObservation(
        wrappers.TransformObservation(Corridor("grey"), np.copy, None), 3
    ),
    "faulty": lambda: wrappers.TransformAction(Corridor(), lambda a: 7 * a, None),
    "reward_array": lambda: wrappers.TransformReward(Corridor(), np.atleast_1d),
}
for _name, _make in _WRAPPED.items():
    gymnasium.register(f"{_name}-v0", _make, disable_env_checker=True)
