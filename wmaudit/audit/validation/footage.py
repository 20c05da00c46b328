"""Real Atari frames from two policies, with no training."""

import numpy as np

from wmaudit.config.protocol import ProtocolConfig
from wmaudit.data.atari import Atari
from wmaudit.data.player import Player
from wmaudit.data.seeds import Stream
from wmaudit.data.steps import Steps, stack

_CHANGE = 0.3  # The chance that the habitual player picks a new action.


def record(
    game: str, protocol: ProtocolConfig, steps: int, seed: int
) -> tuple[Steps, Steps, int]:
    """Habitual play, uniformly random play, and the number of actions.

    The habitual player stands in for an agent: it favours some actions and holds them.
    """
    emulator = Atari(game, protocol)
    count, rng = emulator.num_actions, np.random.default_rng(seed)
    favoured = rng.choice(count, steps, p=rng.dirichlet(np.full(count, 3.0)))
    picked_at = np.maximum.accumulate(np.arange(steps) * (rng.random(steps) < _CHANGE))

    def play(actions: np.ndarray, stream: Stream) -> Steps:
        player = Player(emulator, protocol, seed, stream)
        return stack([player.step(int(action))[0] for action in actions])

    habitual = play(favoured[picked_at], Stream.TRAINING_GAME)
    return habitual, play(rng.integers(count, size=steps), Stream.RANDOM_PLAY), count
