"""Plays one game after another and turns them into rows."""

import base64
import copy
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from wmaudit.config.protocol import ProtocolConfig
from wmaudit.config.run import RunConfig
from wmaudit.data.atari import Atari
from wmaudit.data.environment import Environment
from wmaudit.data.game import Frame, Game
from wmaudit.data.seeds import Stream, generator
from wmaudit.data.steps import Steps
from wmaudit.errors import UserError

GameFactory = Callable[[RunConfig, ProtocolConfig], Game]


def open_game(config: RunConfig, protocol: ProtocolConfig) -> Game:
    if config.data:
        raise UserError(
            "This run learnt from recordings, so it has no game to play and no policy. "
            "experiments.mia audits it."
        )
    if config.env:
        return Environment(config.env, protocol)
    return Atari(config.game, protocol)


class Player:
    """Shows `frame` and `first`, takes an action, and gives back the finished row."""

    frame: Frame
    first: bool
    _showing_final_frame: bool

    def __init__(
        self,
        game: Game,
        protocol: ProtocolConfig,
        seed: int,
        stream: Stream,
        index: int = 0,
    ) -> None:
        self.num_actions = game.num_actions
        self._game, self._protocol = game, protocol
        self._seed, self._stream = seed, stream
        self._begin(index)

    def step(self, action: int) -> tuple[Steps, float | None]:
        """The row of the current frame, and the game's return if that was its last."""
        protocol, frame, first = self._protocol, self.frame, self.first
        self._actions.append(action)
        reward, terminal = self._arrived
        if self._showing_final_frame:
            action = 0
            score = self._close_episode()
        else:
            ended = self._play(action)
            if protocol.keep_final_frame:
                self._showing_final_frame, score = ended, None
            else:
                reward, terminal = self._arrived
                score = self._close_episode() if ended else None
        row = Steps(
            frame,
            np.int32(action),
            np.float32(reward),
            np.bool_(terminal),
            np.bool_(first),
        )
        return row, score

    def detour(self, actions: Iterable[int]) -> list[Steps]:
        """What `actions` would lead to, up to the episode's end. Play is unaffected.

        Whatever the protocol, a row holds an action and all that arrived after it.
        """
        twin, rows = copy.copy(self), []
        ended = self._showing_final_frame
        with self._game.detour():
            for action in actions:
                if ended:
                    break
                ended = twin._play(action)
                rows.append(Steps(twin.frame, action, *twin._arrived, False))
        return rows

    def snapshot(self) -> dict[str, Any]:
        """As JSON. A restored emulator can go astray in mid-game, so this holds its
        state from before the last reset, and the actions since."""
        return {
            "index": self._index,
            "before_reset": base64.b64encode(zlib.compress(self._before)).decode(),
            "actions": list(self._actions),
            "frame_crc32": zlib.crc32(self.frame.tobytes()),
        }

    def restore(self, snapshot: dict[str, Any], exact: bool = True) -> None:
        """If not `exact`, a game that replays otherwise gives way to the next."""
        self._game.restore(zlib.decompress(base64.b64decode(snapshot["before_reset"])))
        self._begin(snapshot["index"])
        for action in snapshot["actions"]:
            self.step(action)
        now = self.snapshot()
        if all(now[name] == snapshot[name] for name in ("index", "frame_crc32")):
            return
        if exact:
            raise UserError(
                "The game does not replay as it was recorded. "
                "Install the package versions that the run's config.json lists."
            )
        self._begin(snapshot["index"] + 1)

    def _begin(self, index: int) -> None:
        self._index, self._before = index, self._game.save()
        self._actions: list[int] = []
        self._score = 0.0
        self._open_episode(self._game.reset(generator(self._seed, self._stream, index)))

    def _open_episode(self, frame: Frame) -> None:
        self.frame, self.first = frame, True
        self._arrived = (0.0, False)
        self._showing_final_frame = False

    def _play(self, action: int) -> bool:
        """Whether the action ended the episode."""
        protocol, outcome = self._protocol, self._game.step(action)
        died = outcome.life_lost and protocol.life_loss != "ignore"
        capped = outcome.cut_off and protocol.cap_is_terminal
        self.frame, self.first = outcome.frame, False
        self._arrived = (outcome.reward, outcome.over or capped or died)
        self._score += outcome.reward
        self._game_over = outcome.over or outcome.cut_off
        return self._game_over or (died and protocol.life_loss == "episode")

    def _close_episode(self) -> float | None:
        if not self._game_over:  # Only a life was lost: go on after one idle step.
            self._play(0)
        if not self._game_over:
            self._open_episode(self.frame)
            return None
        score = self._score
        self._begin(self._index + 1)
        return score
