"""Saves toy episodes for the example models: a white square steered round a room."""

from pathlib import Path

import numpy as np

MOVES = np.array([(0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)])


def episode(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    room = rng.integers(200, size=(4, 4, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    actions = rng.integers(len(MOVES), size=49)
    frames = np.stack([room] * 50)
    corner = rng.integers(28, size=2)
    for frame, action in zip(frames, [0, *actions], strict=True):
        y, x = corner = np.clip(corner + MOVES[action], 0, 28)
        frame[y : y + 4, x : x + 4] = 255
    return frames, actions


def main() -> None:
    rng = np.random.default_rng(0)
    for side in ("members", "non_members"):
        folder = Path("runs/example", side)
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(12):
            frames, actions = episode(rng)
            np.savez(folder / f"{index:02}.npz", frames=frames, actions=actions)
        print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
