"""Many evaluation games at once. The emulator holds the GIL, so they get processes.

Gymnasium's AsyncVectorEnv takes a process for every game, where this takes one a core.
"""

import contextlib
import signal
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import NamedTuple

import loky
import loky.backend

from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream
from wmaudit.core.sources import Played, Source
from wmaudit.core.specs import Observation
from wmaudit.envs.environment import import_module_of
from wmaudit.envs.player import GameFactory, Player
from wmaudit.envs.protocol import ProtocolConfig

_FEWEST_GAMES_A_PROCESS = 4


class View(NamedTuple):
    observation: Observation
    first: bool
    score: float | None  # The game's return, once it is over.


class _Worker:
    """Plays the games that it is told to, and starts each when first asked for it.

    It has a `Connection`'s methods, so that one in this process is used as the others.
    """

    def __init__(
        self, source: Source, protocol: ProtocolConfig, seed: int, games: GameFactory
    ) -> None:
        self._source, self._protocol, self._seed = source, protocol, seed
        self._games = games
        self._players: dict[int, Player] = {}

    def send(self, actions: dict[int, int]) -> None:
        self._views = {index: self._step(index, a) for index, a in actions.items()}

    def recv(self) -> dict[int, View]:
        return self._views

    def _step(self, index: int, action: int) -> View:
        score = None
        if player := self._players.get(index):
            _, score = player.step(action)
        else:
            game = self._games(self._source, self._protocol)
            player = Player(
                game, self._protocol, self._seed, Stream.EVALUATION_GAME, index
            )
            self._players[index] = player
        return View(player.observation, player.first, score)


class VectorEnv(NamedTuple):
    workers: list[_Worker | Connection]

    def step(self, actions: dict[int, int]) -> dict[int, View]:
        """By game. A game's first action is ignored: that call only starts it."""
        count = len(self.workers)
        for place, worker in enumerate(self.workers):
            worker.send({i: a for i, a in actions.items() if i % count == place})
        views: dict[int, View] = {}
        for worker in self.workers:
            reply = worker.recv()
            if isinstance(reply, UserError):
                raise reply
            views |= reply
        return views


@contextlib.contextmanager
def open_vector_env(
    source: Source, protocol: ProtocolConfig, seed: int, count: int, games: GameFactory
) -> Iterator[VectorEnv]:
    """For `count` games. How they are shared out has no effect on them.

    Its processes import the environment's module, so open one game here first.
    """
    setup = source, protocol.for_evaluation(), seed, games
    env = source.env if isinstance(source, Played) else ""
    context = loky.backend.get_context("loky")
    with contextlib.ExitStack() as stack:
        workers: list[_Worker | Connection] = []
        for _ in range(min(loky.cpu_count(), count // _FEWEST_GAMES_A_PROCESS) - 1):
            ours, theirs = context.Pipe()
            process = context.Process(
                target=_serve, args=(_Worker(*setup), theirs, env)
            )
            process.start()
            theirs.close()
            stack.callback(process.join)
            workers.append(stack.enter_context(ours))
        # Last, so that the others already have their orders while this one plays.
        yield VectorEnv([*workers, _Worker(*setup)])


def _serve(worker: _Worker, connection: Connection, env: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):  # The other end has closed.
        while True:
            try:
                actions = connection.recv()
                import_module_of(env)
                worker.send(actions)
                connection.send(worker.recv())
            except UserError as error:
                connection.send(error)
