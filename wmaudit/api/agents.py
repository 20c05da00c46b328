"""Training, evaluating and stepping an agent."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.core.devices import choose_mesh
from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream
from wmaudit.core.settings import dotted
from wmaudit.core.specs import FRAME, Observation
from wmaudit.data.steps import stack_observations
from wmaudit.envs.player import Player, open_game
from wmaudit.runs.claims import stored_defaults
from wmaudit.runs.evaluation import Evaluation, save_evaluation
from wmaudit.runs.folder import RUNS, PathLike, Run, folder_of, from_newest, open_run
from wmaudit.runs.metrics import Line
from wmaudit.runs.presets import make_config, run_name
from wmaudit.training import evaluate as evaluation
from wmaudit.training import train as training
from wmaudit.training.final_loss import save_final_loss
from wmaudit.training.loop import Status
from wmaudit.training.state import Seen
from wmaudit.training.stored import load_agent


def train(
    run: Run | PathLike | None = None,
    *,
    devices: int | None = None,
    on_metrics: Callable[[Line], object] = lambda line: None,
    should_stop: Callable[[], bool] = lambda: False,
    **settings: Any,
) -> Run:
    """Starts, resumes or extends a run, as `wmaudit train` does, but does not evaluate it.

    Args:
        run: Its folder; by default named after the settings, under runs/.
        devices: How many of this host's to split the batch over.
        on_metrics: Called with each new line of metrics.jsonl.
        should_stop: Asked after every step. If it is true, the run is saved and returned.
        **settings: The command's flags. A group is a dict, as in `model={"width": 64}`.
    """
    given = {k: _plain(v) for k, v in dotted(settings).items() if v is not None}
    config = make_config(given)
    path = RUNS / run_name(config) if run is None else folder_of(run)
    config = config.updated(stored_defaults(path, config, given))

    def watch(status: Status) -> bool:
        for line in status.logged[0]:
            on_metrics(dict(line))
        return should_stop()

    (trained,) = training.train({path: config}, watch, mesh=choose_mesh(devices))
    if not config.plays and trained.progress().played >= config.steps:
        save_final_loss(trained)
    return trained


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value


def evaluate(run: Run | PathLike, episodes: int = 100) -> Evaluation:
    """Plays whole games with the last checkpoint, and writes evaluation.json."""
    if not 1 <= episodes <= evaluation.MOST_GAMES:
        raise UserError(f"episodes is {episodes}. Use 1 to {evaluation.MOST_GAMES:,}.")
    run = open_run(run)
    return save_evaluation(run, evaluation.evaluate(run, episodes))[0]


def make_player(run: Run | PathLike, seed: int = 0) -> Player:
    """The run's game, played as for evaluation. It starts the next when one ends."""
    config = open_run(run).config.updated({"seed": _plain(seed)})
    protocol = config.protocol.for_evaluation()
    return Player(open_game(config.source, protocol), protocol, seed, Stream.FRESH_PLAY)


class Policy:
    """A run's agent, which remembers what it has seen and done."""

    def __init__(self, run: Run | PathLike, seed: int = 0) -> None:
        run = open_run(run)
        if not run.config.plays:
            raise UserError(f"{run.path} learnt from recordings, so it has no policy.")
        self._agent, self._params = from_newest(run, load_agent)
        self._memory, self._key = self._agent.init_memory(1), jax.random.PRNGKey(seed)
        self._action: Any = np.zeros(1, np.int32)
        self._fresh = True

    def act(self, observation: Observation | np.ndarray, first: bool = False) -> int:
        """`observation` may be the frame alone. `first` says that it opens an episode."""
        named = observation if isinstance(observation, dict) else {FRAME: observation}
        found = {k: (str(np.asarray(v).dtype), np.shape(v)) for k, v in named.items()}
        wanted = {k: (s.dtype, s.shape) for k, s in self._agent.specs.parts}
        if found != wanted:
            raise UserError(
                f"The agent observes {wanted}, not {found}. Convert it to that."
            )
        opens: Any = np.array([first or self._fresh])
        seen = Seen(stack_observations([named]), opens, self._action)
        self._memory, self._action, self._key = evaluation.act(
            self._agent, self._params, self._memory, seen, self._key
        )
        self._fresh = False
        return int(self._action[0])
