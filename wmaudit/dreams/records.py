"""A dream as dream.json and steps.csv."""

import csv
import dataclasses
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from wmaudit.core import files
from wmaudit.core.results import Extent
from wmaudit.dreams.result import DreamOptions, DreamResult
from wmaudit.dreams.statistics import anomalies, flags
from wmaudit.runs.folder import Run, refuse_if_overtaken

FORMAT_VERSION = 1


def write_records(result: DreamResult, folder: Path) -> None:
    files.write_json(folder / "dream.json", _as_json(result))
    with files.replacing(folder / "steps.csv") as file:
        file.write(_as_csv(result).encode())


def extent(
    subject: str,
    options: DreamOptions,
    detectors: Collection[str],
    run: Run | None = None,
) -> Extent:
    def lacks(stored: dict[str, Any]) -> str:
        if run:
            refuse_if_overtaken(run, stored.get("step"), "dream")
        if stored["subject"] != subject:
            return ""
        theirs, ours = stored["options"], options.flat()
        more = [n for n in ("games", "steps", "horizon") if theirs[n] > ours[n]]
        more += ["spacing"] * (theirs["spacing"] < options.spacing)
        lost = [f"--{name}={theirs[name]}" for name in more]
        graded = stored["errors"]["lpips"]["detectors"]
        return ", ".join(
            lost + [f"the detector {n}" for n in graded if n not in detectors]
        )

    return Extent("dream.json", lacks)


def lesser_names(options: DreamOptions) -> list[str]:
    """`dream`, and then where a dream goes if that holds a fuller one."""
    usual = DreamOptions().flat()
    given = [f"{n}={value}" for n, value in options.flat().items() if value != usual[n]]
    return ["dream", "-".join(["dream", *(given or ["default"])])]


def _as_json(result: DreamResult) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "subject": result.subject,
        "step": result.step,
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
    for name, flagged in flags(rollouts, result.detectors, result.threshold).items():
        columns[f"score/{name}"] = rollouts.scores[name][row, step]
        columns[f"flagged/{name}"] = 1 * flagged[row, step]
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()
