"""Drawn recordings of a robot arm, by operators who each have a room and a manner.

An operator's table, wall, lighting, arm and pace stay the same in all their episodes.
Each episode has its own objects, which the arm carries from place to place.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from wmaudit.core.seeds import Stream
from wmaudit.core.specs import Continuous

# Speed across and down the table, as a share of the top speed, and whether to grip.
ACTIONS = Continuous.between([-1, -1, 0], [1, 1, 1])
TOP_SPEED = 0.06  # Of a frame's side in one step.
_CANVAS = 128  # Scenes are drawn at this size, then shrunk.
_SHIFT = 4  # Bits of a pixel that OpenCV's coordinates keep.
_TABLE = ([0.12, 0.34], [0.88, 0.9])  # Its least and greatest (x, y).
_REACH = 0.04
_WHITE = [255, 255, 255]


class Operator(NamedTuple):
    room: NDArray[np.uint8]  # [_CANVAS, _CANVAS, 3]
    shoulder: NDArray[np.float64]  # (x, y), as shares of the side.
    arm: list[int]  # Its colour.
    pace: float
    tremor: float
    clutter: int  # Objects on the table.


def operator(seed: int, number: int) -> Operator:
    rng = np.random.default_rng([seed, Stream.SCENES, number])
    room = np.empty((_CANVAS, _CANVAS, 3))
    room[:] = rng.uniform(40, 170, 3)
    wall = rng.uniform(20, 200, (2, 8, 3)).repeat(_CANVAS // 8, 0)
    room[: _CANVAS // 4] = wall.repeat(_CANVAS // 8, 1)
    light = 1 + rng.uniform(-0.25, 0.25) * np.linspace(-1, 1, _CANVAS)[:, None]
    return Operator(
        room=(room * light).clip(0, 230).astype(np.uint8),
        shoulder=np.array([rng.uniform(0.1, 0.9), 0.05]),
        arm=rng.integers(20, 210, 3).tolist(),
        pace=rng.uniform(0.4, 1),
        tremor=rng.uniform(0.05, 0.3),
        clutter=int(rng.integers(2, 6)),
    )


def episode(
    who: Operator, rng: np.random.Generator, length: int, side: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """`length` frames, and the action after each but the last."""
    places = rng.uniform(*_TABLE, (who.clutter, 2))
    colours = rng.integers(230, size=(who.clutter, 3)).tolist()
    radii = rng.uniform(0.04, 0.08, who.clutter)
    gripper, goal = rng.uniform(*_TABLE, (2, 2))
    wanted, holding = 0, False
    frames, actions = [], []
    for _ in range(length):
        canvas = who.room.copy()
        for place, colour, radius in zip(places, colours, radii, strict=True):
            _disc(canvas, place, radius, colour)
        ends = _point(who.shoulder), _point(gripper)
        cv2.line(canvas, *ends, who.arm, 7, cv2.LINE_AA, _SHIFT)
        _disc(canvas, gripper, 0.05, _WHITE)
        frames.append(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA))

        if np.linalg.norm((goal if holding else places[wanted]) - gripper) < _REACH:
            if holding:
                wanted, goal = int(rng.integers(who.clutter)), rng.uniform(*_TABLE)
            holding = not holding
        ahead = (goal if holding else places[wanted]) - gripper
        aim = who.pace * ahead / max(float(np.linalg.norm(ahead)), TOP_SPEED)
        speed = (aim + rng.normal(0, who.tremor, 2)).clip(-1, 1)
        gripper = gripper + TOP_SPEED * speed
        places[wanted] += holding * TOP_SPEED * speed
        actions.append([*speed, holding])
    return np.stack(frames), np.array(actions, np.float32)[:-1]


def _point(place: NDArray) -> tuple[int, int]:
    x, y = np.rint(place * _CANVAS * 2**_SHIFT).astype(int).tolist()
    return x, y


def _disc(canvas: NDArray, place: NDArray, radius: float, colour: list[int]) -> None:
    size = round(radius * _CANVAS * 2**_SHIFT)
    cv2.circle(canvas, _point(place), size, colour, -1, cv2.LINE_AA, _SHIFT)
