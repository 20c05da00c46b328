"""A dream as dream.json and steps.csv."""

import csv
import dataclasses
import io
from pathlib import Path
from typing import Any

import numpy as np

from wmaudit import files
from wmaudit.dreams.result import DreamResult
from wmaudit.dreams.statistics import anomalies, flags

FORMAT_VERSION = 1


def write_records(result: DreamResult, folder: Path) -> None:
    files.write_json(folder / "dream.json", _as_json(result))
    with files.replacing(folder / "steps.csv") as file:
        file.write(_as_csv(result).encode())


def _as_json(result: DreamResult) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "subject": result.subject,
        "options": result.options.flat(),
        "threshold": result.threshold,
        "games": result.games,
        "rollouts": len(result.rollouts.game),
        "steps": int(result.rollouts.real.sum()),
        "errors": {name: dataclasses.asdict(t) for name, t in result.truths.items()},
    }


def _as_csv(result: DreamResult) -> str:
    """A row for each imagined step that has a real one."""
    rollouts = result.rollouts
    row, step = np.nonzero(rollouts.real)
    columns: dict[str, np.ndarray] = {
        "game": rollouts.game[row],
        "start": rollouts.start[row],
        "depth": step + 1,
    }
    for name, error in rollouts.errors.items():
        columns[f"error/{name}"] = error[row, step]
        columns[f"anomaly/{name}"] = 1 * anomalies(error, rollouts.real)[row, step]
    for name, flagged in flags(rollouts, result.threshold).items():
        columns[f"score/{name}"] = rollouts.scores[name][row, step]
        columns[f"flagged/{name}"] = 1 * flagged[row, step]
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()
