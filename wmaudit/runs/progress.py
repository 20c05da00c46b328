"""Where a run stood at a checkpoint. Reading this needs no JAX."""

import dataclasses
import json
import zlib
from pathlib import Path
from typing import Any

from wmaudit.core import files


@dataclasses.dataclass(frozen=True, kw_only=True)
class Progress:
    step: int = 0  # Turns of the training loop.
    played: int = 0  # Those that played a step.
    idle: int = 0  # Those since then, for an agent that trains on after its play ends.
    metrics_bytes: int = 0  # How much of metrics.jsonl belongs to these steps.
    player: dict[str, Any] | None = None
    checksums: dict[str, int] = dataclasses.field(default_factory=dict)


def spell_steps(played: int, idle: int) -> str:
    """Tells any two of a run's checkpoints apart."""
    return f"{played:,} steps" + (f" and {idle:,} idle ones" if idle else "")


def checkpoints(run: Path) -> list[Path]:
    """The complete ones, oldest first."""
    return sorted((run / "checkpoints").glob("[0-9]" * 9))


def cure(checkpoint: Path) -> str:
    earlier = [path for path in checkpoints(checkpoint.parents[1]) if path < checkpoint]
    if not earlier:
        return "Restore it from a copy."
    return f"Delete {checkpoint} to go back to step {int(earlier[-1].name):,}."


def write_progress(checkpoint: Path, progress: Progress) -> None:
    fields = dataclasses.asdict(progress)
    with files.replacing(checkpoint / "progress.json") as file:
        file.write(json.dumps({**fields, "crc32": _crc32(fields)}).encode())


def read_progress(checkpoint: Path) -> Progress:
    path = checkpoint / "progress.json"
    with files.reading(path, cure(checkpoint)):
        fields = json.loads(path.read_bytes())
        if fields.pop("crc32") != _crc32(fields):
            raise ValueError("wrong checksum")
        return Progress(**fields)


def _crc32(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())
