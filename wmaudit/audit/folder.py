"""Replaces an audit's files together, and only once all the new ones are whole."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from wmaudit import files
from wmaudit.errors import UserError

_NAMES = ("figures", "scores.csv", "report.html", "audit.json")


def check_destination(out: Path) -> None:
    """Refuses, before any work is done, a folder that the audit could not go to."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    with files.writing(out), tempfile.TemporaryFile(dir=existing):
        taken = [name for name in _NAMES if (out / name).exists()]
    if taken and "audit.json" not in taken:
        raise UserError(
            f"{out} has a {taken[0]} that is not an audit's, and it would be replaced. "
            "Name another folder."
        )


@contextlib.contextmanager
def replacing_audit(out: Path) -> Iterator[Path]:
    """Yields an empty folder to write to. Whatever else is in `out` is left alone."""
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(out / n, old / n) for n in _NAMES if (out / n).exists()]
            moves += [(new / n, out / n) for n in _NAMES if (new / n).exists()]
            _move_all(moves)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            source.rename(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)
