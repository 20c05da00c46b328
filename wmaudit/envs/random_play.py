"""Episodes of uniformly random play."""

import functools
import itertools

import loky

from wmaudit.core.seeds import Stream, generator
from wmaudit.core.sources import Played
from wmaudit.data.steps import Steps, stack
from wmaudit.envs.player import Player, open_game
from wmaudit.envs.protocol import ProtocolConfig

# A reset can leave traces of the game before, so the sharing out must not vary by machine.
_EPISODES_TO_AN_EMULATOR = 4


def random_play(
    source: Played, protocol: ProtocolConfig, seed: int, episodes: int, max_steps: int
) -> list[Steps]:
    """The first episode of each of several games, cut at `max_steps`."""
    play = functools.partial(_play, source, protocol, seed, max_steps)
    every = range(episodes)
    # An environment may be registered in this process alone.
    if source.env or episodes <= _EPISODES_TO_AN_EMULATOR:
        return play(every)
    shares = [
        every[i : i + _EPISODES_TO_AN_EMULATOR]
        for i in every[::_EPISODES_TO_AN_EMULATOR]
    ]
    with loky.ProcessPoolExecutor(min(loky.cpu_count(), len(shares))) as pool:
        return list(itertools.chain.from_iterable(pool.map(play, shares)))


def _play(
    source: Played, protocol: ProtocolConfig, seed: int, max_steps: int, indices: range
) -> list[Steps]:
    game, played = open_game(source, protocol), []
    for index in indices:
        player = Player(game, protocol, seed, Stream.RANDOM_PLAY, index)
        rng = generator(seed, Stream.RANDOM_ACTIONS, index)
        rows: list[Steps] = []
        while len(rows) < max_steps and not (rows and player.first):
            rows.append(player.step(int(rng.integers(game.specs.action.size)))[0])
        played.append(stack(rows))
    return played
