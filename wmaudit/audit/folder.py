"""Replaces a command's files together, and only once all the new ones are whole."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wmaudit import files
from wmaudit.errors import UserError


class Layout(NamedTuple):
    owner: str  # As in "that is not an audit's".
    names: tuple[str, ...]  # The last one marks a folder as holding these results.


AUDIT = Layout("an audit", ("figures", "scores.csv", "report.html", "audit.json"))

# Where in a run each kind of audit goes, so that none replaces another kind.
# By the protocol, and by whether another seed's run gave the non-members.
IN_A_RUN = {
    ("matched", False): "audit",
    ("matched", True): "audit-shadow",
    ("paper", False): "audit-paper",
    ("paper", True): "audit-paper-shadow",
}


def check_destination(out: Path, layout: Layout = AUDIT) -> None:
    """Refuses, before any work is done, a folder that the results could not go to."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    with files.writing(out), tempfile.TemporaryFile(dir=existing):
        taken = [name for name in layout.names if (out / name).exists()]
    if taken and layout.names[-1] not in taken:
        raise UserError(
            f"{out} has a {taken[0]} that is not {layout.owner}'s, and it would be "
            "replaced. Name another folder."
        )


@contextlib.contextmanager
def replacing_results(out: Path, layout: Layout = AUDIT) -> Iterator[Path]:
    """Yields an empty folder to write to. Whatever else is in `out` is left alone."""
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(out / n, old / n) for n in layout.names if (out / n).exists()]
            moves += [(new / n, out / n) for n in layout.names if (new / n).exists()]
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
