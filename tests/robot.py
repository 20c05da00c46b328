"""Recordings of an arm: a bright square that two continuous actions move."""

import numpy as np

LOW, HIGH = np.array([-40.0, 100.0]), np.array([40.0, 300.0])


def episode(seed, length=60, side=32):
    rng = np.random.default_rng(seed)
    moves = rng.uniform(-1, 1, (length - 1, 2))
    places = np.cumsum([rng.uniform(0, side, 2), *(3 * moves)], 0) % (side - 8)
    frames = np.zeros((length, side, side, 3), np.uint8)
    frames[:] = rng.integers(100, size=3)
    for frame, (y, x) in zip(frames, places.astype(int), strict=True):
        frame[y : y + 8, x : x + 8] = 255
    actions = np.float32(LOW + (moves + 1) / 2 * (HIGH - LOW))
    return {"frames": frames, "actions": actions, "rewards": np.float32(moves[:, 0])}


def record(folder, count=8, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        np.savez(folder / f"{index:02}.npz", **episode(index, **options))
    return folder
