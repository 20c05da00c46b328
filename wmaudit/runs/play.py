"""`replay/`: every step played, in compressed chunks, and the membership ledger."""

import dataclasses
import itertools
import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wmaudit import files
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps, blank
from wmaudit.runs.folder import Run

_MOST_IN_MEMORY = 2**31  # Bytes of frames: 174,762 steps of Atari.


def save_play(run: Path, start: int, rows: Steps) -> None:
    with files.replacing(_chunk(run, start)) as file:
        np.savez_compressed(file, allow_pickle=False, **rows._asdict())


def save_ledger(run: Path, ledger: Ledger) -> None:
    files.write_json(
        run / "replay" / "ledger.json",
        {"block_steps": BLOCK_STEPS, **dataclasses.asdict(ledger)},
    )


def discard_play(run: Path, start: int) -> None:
    """Removes the chunks from `start` on: those of a save that never finished."""
    for path in (run / "replay").glob("steps-*.npz"):
        if path.name >= _chunk(run, start).name:
            path.unlink()


def load_play(run: Run, in_memory: bool = False) -> tuple[Steps, Ledger]:
    """What had been played at the run's checkpoint. Many frames may stay on disk."""
    run.saved()
    ledger, played = load_ledger(run), run.progress().played
    if run.config.converted:  # It keeps a sample of its play.
        played = len(ledger.withheld) * BLOCK_STEPS
    side = run.config.protocol.frame_size
    shape = (played, side, side, 3)
    if in_memory or math.prod(shape) <= _MOST_IN_MEMORY:
        steps = blank(played, side)
    else:
        steps = blank(played, 0)._replace(frame=_on_disk(shape))
    for start, rows in _chunks(run.path, played):
        with files.reading(_chunk(run.path, start)):
            for column, part in zip(steps, rows, strict=True):
                column[start : start + len(rows.first)] = part
    return steps, ledger


def _on_disk(shape: tuple[int, ...]) -> np.ndarray:
    """Bytes in a temporary file, which the system pages in and out as it needs to."""
    where = Path(tempfile.gettempdir(), "(a temporary file; TMPDIR moves it)")
    with files.writing(where), tempfile.TemporaryFile() as file:
        # Written out, since a full disk would kill the process that fills a hole.
        file.writelines(itertools.repeat(bytes(math.prod(shape[1:])), shape[0]))
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r+", shape=shape))


def _chunk(run: Path, start: int) -> Path:
    return run / "replay" / f"steps-{start:09d}.npz"


def _chunks(run: Path, stop: int) -> Iterator[tuple[int, Steps]]:
    start = 0
    while start < stop:
        path = _chunk(run, start)
        with files.reading(path), np.load(path) as stored:
            rows = Steps(*(stored[name] for name in Steps._fields))
            if not len(rows.first):
                raise ValueError("no steps")
        yield start, rows
        start += len(rows.first)


def load_ledger(run: Run) -> Ledger:
    path = run.path / "replay" / "ledger.json"
    blocks = run.progress().played // BLOCK_STEPS
    with files.reading(path):
        stored = json.loads(path.read_bytes())
        if run.config.converted:
            blocks = len(stored["withheld"])
        if len(stored["withheld"]) < blocks:
            raise ValueError(f"it lists fewer than {blocks} blocks")
        return Ledger(
            seed=stored["seed"],
            holdout=stored["holdout"],
            canaries=tuple(stored["canaries"]),
            withheld=tuple(stored["withheld"][:blocks]),
        )
