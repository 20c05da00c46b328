"""Host randomness as a pure function of its place, so that none of it needs saving."""

import enum

import numpy as np


class Stream(enum.IntEnum):
    """What a draw is for. Stored runs depend on these values."""

    COIN = 1
    CANARY_PLACES = 2
    CANARY_PATTERN = 3
    TRAINING_GAME = 4
    EVALUATION_GAME = 5
    RANDOM_PLAY = 6
    RANDOM_ACTIONS = 7
    DREAM_GAME = 8
    DREAM_STARTS = 9
    DREAM_CLIPS = 10
    FRESH_PLAY = 11
    RECORDED_BATCHES = 12
    FINAL_LOSS = 13
    AUDITED_EPISODES = 14
    GROUPS = 15
    SCENES = 16


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, stream, index])
