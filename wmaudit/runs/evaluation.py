"""`evaluation.json`: the returns of whole games played by a checkpoint."""

import contextlib
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.envs.games import GAMES, human_normalised
from wmaudit.runs.folder import Run, is_overtaken


class Evaluation(NamedTuple):
    step: int  # Of the checkpoint.
    returns: list[float]
    mean: float
    human_normalised: float | None  # 0 is random play and 1 the human reference.


def save_evaluation(run: Run, returns: Sequence[float]) -> tuple[Evaluation, Path]:
    """It goes beside a fuller one of the same checkpoint, and any of a later one."""
    mean, game = statistics.fmean(returns), run.config.game
    evaluation = Evaluation(
        step=run.step,
        returns=list(returns),
        mean=mean,
        human_normalised=human_normalised(mean, *GAMES[game][1:])
        if game in GAMES
        else None,
    )
    path = run.path / "evaluation.json"
    # One that cannot be read is no loss.
    with contextlib.suppress(UserError):
        stored = _read(path)
        if is_overtaken(run, stored.step):
            path = path.with_stem(f"evaluation-step{run.step}")
        elif stored.step == run.step and len(stored.returns) > len(returns):
            path = path.with_stem(f"evaluation-{len(returns)}")
    files.write_json(path, evaluation._asdict())
    return evaluation, path


def load_evaluation(run: Run) -> Evaluation | None:
    """None unless there is one of the run's present checkpoint."""
    path = run.path / "evaluation.json"
    if not (run.checkpoint and path.exists()):
        return None
    evaluation = _read(path)
    return evaluation if evaluation.step == run.step else None


def _read(path: Path) -> Evaluation:
    with files.reading(path, "Run `wmaudit evaluate` to write it again."):
        return Evaluation(**json.loads(path.read_bytes()))
