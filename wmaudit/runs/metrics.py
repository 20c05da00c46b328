"""`metrics.jsonl`: one object a line, each with a `step`."""

import json
from pathlib import Path

from wmaudit import files

Line = dict[str, float]


def metrics_path(run: Path) -> Path:
    return run / "metrics.jsonl"


def read_metrics(run: Path, size: int) -> list[Line]:
    """The lines in the first `size` bytes, which a checkpoint's `Progress` gives."""
    if not size:
        return []
    with files.reading(metrics_path(run)):
        text = metrics_path(run).read_bytes()[:size]
        if len(text) < size:
            raise ValueError(f"it has {len(text)} of its {size} bytes")
        return [json.loads(line) for line in text.splitlines()]
