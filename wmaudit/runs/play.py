"""`replay/`: every step played, in compressed chunks, and the membership ledger."""

import dataclasses
import itertools
import json
import math
import tempfile
from pathlib import Path

import numpy as np

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.sources import Converted
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.rewards import Result, from_arrived
from wmaudit.data.steps import Steps, layout
from wmaudit.runs.claims import store_specs
from wmaudit.runs.folder import PathLike, Run, open_run
from wmaudit.runs.migrations import FORMAT_VERSION

_MOST_IN_MEMORY = 2**31  # Bytes of frames: 174,762 steps of Atari.


def save_play(run: Path, start: int, rows: Steps) -> None:
    with files.replacing(_chunk(run, start)) as file:
        np.savez_compressed(
            file, allow_pickle=False, format_version=FORMAT_VERSION, **rows.columns
        )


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


def load_play(run: Run | PathLike, in_memory: bool = False) -> tuple[Steps, Ledger]:
    """What had been played at the run's checkpoint. Many frames may stay on disk."""
    run = open_run(run)
    run.saved()
    if not run.config.plays:
        raise UserError(
            f"{run.path} learnt from recordings, so it has no play. Read {run.config.data}."
        )
    ledger, played = load_ledger(run), run.progress().played
    if isinstance(run.config.source, Converted):  # It keeps a sample of its play.
        played = len(ledger.withheld) * BLOCK_STEPS
    columns = {}
    for name, (dtype, shape) in layout(run.specs).items():
        size = played * math.prod(shape)
        fits = in_memory or dtype != "uint8" or size <= _MOST_IN_MEMORY
        whole = (played, *shape)
        columns[name] = np.zeros(whole, dtype) if fits else _on_disk(whole)
    start = older = 0
    while start < played:
        path = _chunk(run.path, start)
        with files.reading(path), np.load(path) as stored:
            if not (count := len(stored["first"])):
                raise ValueError("no steps")
            for name, column in columns.items():
                column[start : start + count] = stored[name]
            start += count
            older = older if "format_version" in stored else start
    steps = Steps.from_columns(columns)
    if older and run.config.protocol.keep_final_frame:
        moved = from_arrived(steps.select(slice(older)), _last_result(run.path))
        steps.reward[:older], steps.terminal[:older] = moved.reward, moved.terminal
    return steps, ledger


def complete_older_play(run: Run, result: Result) -> None:
    """Before a run of format 1 or 2 plays on, stores the `result` of its last action.

    Where those kept an episode's last frame, they put a reward in the row that it
    arrived with, so they have no place for that one.
    """
    if run.config.protocol.keep_final_frame and run.checkpoint:
        last = max((run.path / "replay").glob("steps-*.npz"))
        with files.reading(last), np.load(last) as stored:
            if "format_version" in stored:
                return
        files.write_json(_result_file(run.path), [float(result[0]), bool(result[1])])
        store_specs(run, run.specs)  # Or an older release would misread the new steps.


def _last_result(run: Path) -> Result:
    if not (path := _result_file(run)).exists():
        return Result()
    with files.reading(path):
        return Result(*json.loads(path.read_bytes()))


def _result_file(run: Path) -> Path:
    return run / "replay" / "last-result.json"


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


def load_ledger(run: Run) -> Ledger:
    path = run.path / "replay" / "ledger.json"
    blocks = run.progress().played // BLOCK_STEPS
    with files.reading(path):
        stored = json.loads(path.read_bytes())
        if isinstance(run.config.source, Converted):
            blocks = len(stored["withheld"])
        if len(stored["withheld"]) < blocks:
            raise ValueError(f"it lists fewer than {blocks} blocks")
        return Ledger(
            seed=stored["seed"],
            holdout=stored["holdout"],
            canaries=tuple(stored["canaries"]),
            withheld=tuple(stored["withheld"][:blocks]),
        )
