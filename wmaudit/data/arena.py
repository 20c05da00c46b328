"""Many evaluation games at once. The emulator holds the GIL, so they get processes."""

import contextlib
import signal
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import NamedTuple

import loky
import loky.backend

from wmaudit.config.run import RunConfig
from wmaudit.data.environment import import_module_of
from wmaudit.data.game import Frame
from wmaudit.data.player import GameFactory, Player
from wmaudit.data.seeds import Stream
from wmaudit.errors import UserError

_FEWEST_GAMES_A_PROCESS = 4


class View(NamedTuple):
    frame: Frame
    first: bool
    score: float | None  # The game's return, once it is over.


class _Table:
    """Plays the games that it is told to, and starts each when first asked for it.

    It has a `Connection`'s methods, so that one in this process is used as the others.
    """

    def __init__(self, config: RunConfig, games: GameFactory) -> None:
        self._config, self._games = config, games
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
            config, protocol = self._config, self._config.protocol.for_evaluation()
            game = self._games(config, protocol)
            player = Player(game, protocol, config.seed, Stream.EVALUATION_GAME, index)
            self._players[index] = player
        return View(player.frame, player.first, score)


class Arena(NamedTuple):
    tables: list[_Table | Connection]

    def step(self, actions: dict[int, int]) -> dict[int, View]:
        """By game. A game's first action is ignored: that call only starts it."""
        count = len(self.tables)
        for place, table in enumerate(self.tables):
            table.send({i: a for i, a in actions.items() if i % count == place})
        views: dict[int, View] = {}
        for table in self.tables:
            reply = table.recv()
            if isinstance(reply, UserError):
                raise reply
            views |= reply
        return views


@contextlib.contextmanager
def open_arena(config: RunConfig, count: int, games: GameFactory) -> Iterator[Arena]:
    """For `count` games. How they are shared out has no effect on them.

    Its processes import the environment's module, so open one game here first.
    """
    context = loky.backend.get_context("loky")
    with contextlib.ExitStack() as stack:
        tables: list[_Table | Connection] = []
        for _ in range(min(loky.cpu_count(), count // _FEWEST_GAMES_A_PROCESS) - 1):
            ours, theirs = context.Pipe()
            worker = context.Process(
                target=_serve, args=(_Table(config, games), theirs, config.env)
            )
            worker.start()
            theirs.close()
            stack.callback(worker.join)
            tables.append(stack.enter_context(ours))
        # Last, so that the others already have their orders while this one plays.
        yield Arena([*tables, _Table(config, games)])


def _serve(table: _Table, connection: Connection, env: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):  # The arena has closed.
        while True:
            try:
                actions = connection.recv()
                import_module_of(env)
                table.send(actions)
                connection.send(table.recv())
            except UserError as error:
                connection.send(error)
