"""Replaces a command's own files together, once all the new ones are whole."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wmaudit import files
from wmaudit.errors import UserError

_WAIT_SECONDS = 60  # For another command that is moving its files into the folder.


class Layout(NamedTuple):
    """A folder holds these results if any of its `markers` has that one's signature."""

    owner: str  # As in "that is not an audit's".
    names: Sequence[str]  # Of the files that the command may write, within the folder.
    markers: Mapping[str, bytes]  # With two, a damaged one can be written again.


def with_suffixes(folder: str, stems: Sequence[str], *suffixes: str) -> list[str]:
    return [f"{folder}/{stem}.{suffix}" for stem in stems for suffix in suffixes]


def check_destination(out: Path, layout: Layout) -> None:
    """Refuses, before any work is done, a folder that the results could not go to."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    with files.writing(out), tempfile.TemporaryFile(dir=existing):
        _check_owned(out, layout, layout.names)


@contextlib.contextmanager
def replacing_results(
    out: Path, layout: Layout, sources: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yields an empty folder to write to. Whatever else is in `out` is left alone.

    No file is more readable than the folders `sources`, or than the file it replaces.
    """
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            written = [str(p.relative_to(new)) for p in new.rglob("*") if p.is_file()]
            allowed = min((files.audience(s, new) for s in sources), default=0o777)
            with _alone_in(out):
                _check_owned(out, layout, written)
                names = {*layout.names, *written}
                gone = sorted(name for name in names if (out / name).exists())
                for name in written:
                    before = (out / name).stat().st_mode if name in gone else 0o777
                    files.restrict(new / name, before & allowed)
                # The markers leave last and arrive first, so a folder that a crash
                # leaves half full is still known for ours.
                gone.sort(key=lambda name: name in layout.markers)
                written.sort(key=lambda name: name not in layout.markers)
                _move_all(
                    [(out / name, old / name) for name in gone]
                    + [(new / name, out / name) for name in written]
                )


@contextlib.contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    lock = out / ".results.lock"
    busy = f"Another command is writing to {out}. Run this one again."
    with files.locked(lock, busy, _WAIT_SECONDS):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def _check_owned(out: Path, layout: Layout, names: Sequence[str]) -> None:
    ours = any(
        (out / name).is_file() and signature in (out / name).read_bytes()
        for name, signature in layout.markers.items()
    )
    for path in (out / name for name in names):
        if path.parent != out and path.parent.is_symlink():
            raise UserError(
                f"{path.parent} is a link, which would lead the results out of {out}. "
                "Remove it, or name another folder."
            )
        if path.is_dir() or (path.exists() and not ours):
            raise UserError(
                f"{out} has a {path.relative_to(out)} that is not {layout.owner}'s, and "
                "it would be replaced. Name another folder."
            )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(_move_back, source, target)
            source.rename(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)
