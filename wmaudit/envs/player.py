"""Plays one game after another and turns them into rows."""

import base64
import copy
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream, generator
from wmaudit.core.sources import Recorded, Source
from wmaudit.core.specs import Observation
from wmaudit.data.rewards import Result
from wmaudit.data.steps import Steps
from wmaudit.envs.atari import Atari
from wmaudit.envs.environment import Environment
from wmaudit.envs.game import Game
from wmaudit.envs.protocol import ProtocolConfig

GameFactory = Callable[[Source, ProtocolConfig], Game]


def open_game(source: Source, protocol: ProtocolConfig) -> Game:
    if isinstance(source, Recorded):
        raise UserError(
            "This run learnt from recordings, so it has no game to play and no policy. "
            "`wmaudit mia` audits it."
        )
    if source.env:
        return Environment(source.env, protocol)
    return Atari(source.game, protocol)


class Player:
    """Shows `observation` and `first`, takes an action, and gives back the finished row."""

    observation: Observation
    first: bool
    result: Result  # Of the action that led to the observation.
    _showing_final_frame: bool

    def __init__(
        self,
        game: Game,
        protocol: ProtocolConfig,
        seed: int,
        stream: Stream,
        index: int = 0,
    ) -> None:
        self.specs = game.specs
        self._game, self._protocol = game, protocol
        self._seed, self._stream = seed, stream
        self._begin(index)

    def step(self, action: int) -> tuple[Steps, float | None]:
        """The current observation's row, and the game's return if that was its last."""
        count = self.specs.action.size
        if not 0 <= action < count:
            raise UserError(f"The action is {action}. Use 0 to {count - 1}.")
        observation, first, score = self.observation, self.first, None
        self._actions.append(action)
        if self._showing_final_frame:
            action, result = 0, Result()
            score = self._close_episode()
        else:
            ended = self._play(action)
            result = self.result
            if self._protocol.keep_final_frame:
                self._showing_final_frame = ended
            elif ended:
                score = self._close_episode()
        row = Steps(
            observation,
            np.int32(action),
            np.float32(result.reward),
            np.bool_(result.terminal),
            np.bool_(first),
        )
        return row, score

    def detour(self, actions: Iterable[int]) -> list[Steps]:
        """What `actions` would lead to, up to the episode's end. Play is unaffected.

        Unlike a stored row, each holds the observation that came after its action.
        """
        twin, rows = copy.copy(self), []
        ended = self._showing_final_frame
        with self._game.detour():
            for action in actions:
                if ended:
                    break
                ended = twin._play(action)
                rows.append(Steps(twin.observation, action, *twin.result, False))
        return rows

    def snapshot(self) -> dict[str, Any]:
        """As JSON. A restored emulator can go astray in mid-game, so this holds its
        state from before the last reset, and the actions since."""
        seen = (self.observation[name].tobytes() for name in self.specs.observations)
        return {
            "index": self._index,
            "before_reset": base64.b64encode(zlib.compress(self._before)).decode(),
            "actions": list(self._actions),
            "frame_crc32": zlib.crc32(b"".join(seen)),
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

    def _open_episode(self, observation: Observation) -> None:
        self.observation, self.first, self.result = observation, True, Result()
        self._showing_final_frame = False

    def _play(self, action: int) -> bool:
        """Whether the action ended the episode."""
        protocol, outcome = self._protocol, self._game.step(action)
        died = outcome.life_lost and protocol.life_loss != "ignore"
        capped = outcome.cut_off and protocol.cap_is_terminal
        self.observation, self.first = outcome.observation, False
        self.result = Result(outcome.reward, outcome.over or capped or died)
        self._score += outcome.reward
        self._game_over = outcome.over or outcome.cut_off
        return self._game_over or (died and protocol.life_loss == "episode")

    def _close_episode(self) -> float | None:
        if not self._game_over:  # Only a life was lost: go on after one idle step.
            self._play(0)
        if not self._game_over:
            self._open_episode(self.observation)
            return None
        score = self._score
        self._begin(self._index + 1)
        return score
