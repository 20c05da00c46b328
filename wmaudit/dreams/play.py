"""Fresh games by a run's own policy, paused now and then for a rollout."""

import collections
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from numpy.typing import NDArray

from wmaudit.core.seeds import Stream, generator
from wmaudit.data.steps import stack_observations
from wmaudit.dreams.result import CONTEXT, DreamOptions
from wmaudit.envs.player import GameFactory, Player
from wmaudit.nets.compute import Params
from wmaudit.runs.config import RunConfig
from wmaudit.training.agent import Agent
from wmaudit.training.evaluate import act
from wmaudit.training.state import Seen


class Pause(NamedTuple):
    """Has a row for every game, ready or not, so that one batch size is compiled."""

    number: int
    played: NDArray[np.int64]  # [games]
    frames: NDArray[np.uint8]  # [games, CONTEXT, height, width, 3]
    actions: NDArray[np.int32]  # [games, CONTEXT - 1]
    ready: dict[int, Player]  # The games whose context lies in one running episode.


def pauses(
    agent: Agent,
    params: Params,
    config: RunConfig,
    options: DreamOptions,
    games: GameFactory,
    key: PRNGKeyArray,
    on_step: Callable[[], object],
) -> Iterator[Pause]:
    """Each player stands at its context's last frame until the next pause is asked for.

    All pause together, but each game begins after a random wait. Otherwise they would
    share their moments of a game that runs by the clock, and not be independent.
    """
    protocol, count = config.protocol, options.games
    players = [
        Player(
            games(config.source, protocol),
            protocol,
            options.seed,
            Stream.DREAM_GAME,
            game,
        )
        for game in range(count)
    ]
    running, spacing = dict(enumerate(players)), min(options.spacing, options.steps)
    waits = generator(options.seed, Stream.DREAM_STARTS).integers(spacing, size=count)
    recent: collections.deque[Any] = collections.deque(maxlen=CONTEXT)
    memory, action = agent.init_memory(count), np.zeros(count, np.int32)
    for tick in itertools.count():
        seen: Any = Seen(
            stack_observations([player.observation for player in players]),
            np.array([player.first for player in players]),  # type: ignore[arg-type]
            action,  # type: ignore[arg-type]
        )
        recent.append((seen.frame, seen.first, seen.previous_action))
        played = tick - waits
        if tick % spacing == 0 and len(recent) == CONTEXT:
            frames, first, before = (np.stack(x, 1) for x in zip(*recent, strict=True))
            ready = {g: p for g, p in running.items() if not first[g, 1:].any()}
            if ready:
                yield Pause(tick // spacing, played, frames, before[:, 1:], ready)
        memory, chosen, key = act(agent, params, memory, seen, key)
        action = jax.device_get(chosen)
        for game, player in list(running.items()):
            if played[game] >= 0:
                _, score = player.step(int(action[game]))
                if score is not None or played[game] + 1 == options.steps:
                    del running[game]
        if played.min() >= 0:
            on_step()
        if not running:
            return
