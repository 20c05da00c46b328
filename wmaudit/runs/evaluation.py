"""`evaluation.json`: the returns of whole games played by a checkpoint."""

import contextlib
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wmaudit import files
from wmaudit.config.games import GAMES, human_normalised
from wmaudit.errors import UserError
from wmaudit.runs.folder import Run


class Evaluation(NamedTuple):
    step: int  # Of the checkpoint.
    returns: list[float]
    mean: float
    human_normalised: float | None  # 0 is random play and 1 the human reference.


def save_evaluation(run: Run, returns: Sequence[float]) -> tuple[Evaluation, Path]:
    """One of fewer games goes beside a fuller one of the same checkpoint."""
    mean, game = statistics.fmean(returns), run.config.game
    evaluation = Evaluation(
        # From its name: a run that trains on may have deleted the checkpoint by now.
        step=int(run.saved().name),
        returns=list(returns),
        mean=mean,
        human_normalised=human_normalised(game, mean) if game in GAMES else None,
    )
    path = run.path / "evaluation.json"
    # One that cannot be read is no loss.
    with contextlib.suppress(UserError):
        stored = load_evaluation(run)
        if stored and len(stored.returns) > len(returns):
            path = path.with_stem(f"evaluation-{len(returns)}")
    files.write_json(path, evaluation._asdict())
    return evaluation, path


def load_evaluation(run: Run) -> Evaluation | None:
    """None unless there is one of the run's present checkpoint."""
    path = run.path / "evaluation.json"
    if not (run.checkpoint and path.exists()):
        return None
    with files.reading(path, "Run experiments.evaluate to write it again."):
        evaluation = Evaluation(**json.loads(path.read_bytes()))
    return evaluation if evaluation.step == int(run.checkpoint.name) else None
