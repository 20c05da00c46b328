"""`metrics.jsonl`: one object a line, each with a `step`."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from wmaudit.core import files
from wmaudit.runs.progress import Progress

Line = dict[str, float]


def metrics_path(run: Path) -> Path:
    return run / "metrics.jsonl"


class Log(NamedTuple):
    lines: list[Line]
    whole: bool  # False if the file has lost some.


def read_metrics(run: Path, progress: Progress) -> Log:
    """The lines up to a checkpoint. Nothing depends on them, so lost ones are left out."""
    path, lines, size = metrics_path(run), [], 0
    with files.reading(path), contextlib.suppress(FileNotFoundError):
        for text in path.read_bytes().splitlines(keepends=True):
            with contextlib.suppress(ValueError, TypeError, KeyError):
                line = json.loads(text)
                if line["step"] <= progress.step:
                    lines.append(line)
                    size += len(text)
    return Log(lines, whole=size >= progress.metrics_bytes)


def played(line: Line) -> float:
    """The steps played by then, which a line gives only if some steps were idle."""
    return line.get("played", line["step"])
