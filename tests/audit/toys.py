"""Small seeded play for the audit's tests: a square that actions push around."""

import numpy as np

from tests.frames import steps_of
from wmaudit.audit.attacks.sizes import Sizes
from wmaudit.audit.protocols.windows import Clip
from wmaudit.audit.result import Place
from wmaudit.data.ledger import BLOCK_STEPS, Ledger

ACTIONS = 5
SIDE = 32
# Several chunks and several passes even on little data; shared, so compiled once.
SIZES = Sizes(batch=8, group=48, tile=32, tiles=8, rivals=2, rank=32)
_MOVES = np.array([(0, 0), (0, 2), (0, -2), (2, 0), (-2, 0)])


def episode(rng, length, *, brightness=0, preference=None, shape=(SIDE, SIDE)):
    """Frames and as many actions."""
    actions = rng.choice(ACTIONS, size=length, p=preference).astype(np.int32)
    frames = np.empty((length, *shape, 3), np.uint8)
    frames[:] = rng.integers(40, size=3) + brightness
    limits = np.array(shape) - 8
    position, colour = rng.integers(limits), rng.integers(120, 256, size=3)
    for frame, action in zip(frames, actions, strict=True):
        frame[position[0] : position[0] + 8, position[1] : position[1] + 8] = colour
        position = np.clip(position + _MOVES[action], 0, limits)
    return frames, actions


def clip(rng, length, source="toy", start=0, member=True):
    frames, actions = episode(rng, length)
    place = Place(source=source, start=start)
    return Clip(place, frames, actions[:-1], np.full(length, member))


def play(lengths, seed=0):
    rng = np.random.default_rng(seed)
    frames, actions = zip(*(episode(rng, length) for length in lengths), strict=True)
    first = np.concatenate([np.arange(length) == 0 for length in lengths])
    return steps_of(
        np.concatenate(frames),
        np.concatenate(actions),
        np.zeros(len(first), np.float32),
        np.roll(first, -1),
        first,
    )


def run(withheld, canaries=(), seed=0, tail=0):
    """Steps and a ledger with the given fates, one episode to a block."""
    steps = play([BLOCK_STEPS] * len(withheld) + [tail] * bool(tail), seed)
    holdout = 0.5 if any(withheld) else 0
    fates = tuple(map(bool, withheld))
    return steps, Ledger(seed=seed, holdout=holdout, canaries=canaries, withheld=fates)


def save_episodes(folder, count, seed, length=60, **options):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        frames, actions = episode(rng, length, **options)
        np.savez(folder / f"{index:02d}.npz", frames=frames, actions=actions)
    return folder
