"""Replaces a command's own files together, once all the new ones are whole."""

import contextlib
import functools
import json
import operator
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wmaudit.core import files, locks
from wmaudit.core.errors import UserError
from wmaudit.core.ownership import Layout, check_replaceable, own_files

_WAIT_SECONDS = 60  # For another command that is moving its files into the folder.


class Extent(NamedTuple):
    """How much a new result covers, so that it never displaces a fuller one."""

    record: str  # The JSON file in which an earlier result says what it covers.
    # From that record, what it has of the same checkpoint and the new one lacks.
    lacks: Callable[[dict[str, Any]], str]


def as_choices(out: str | os.PathLike[str] | list[Path]) -> list[Path]:
    return [
        Path(each).expanduser() for each in (out if isinstance(out, list) else [out])
    ]


def choose_folder(choices: Sequence[Path], layout: Layout, extent: Extent) -> Path:
    """The first of `choices` that holds no fuller result. Call it before any work too."""
    for out in choices:
        if not (lost := _would_lose(out, extent)):
            check_destination(out, layout)
            return out
    raise _fuller(out, lost)


def check_destination(out: Path, layout: Layout) -> None:
    """Refuses, before any work is done, a folder that the results could not go to."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    alone = _alone_in(out) if out.is_dir() else contextlib.nullcontext()
    with files.writing(out), tempfile.TemporaryFile(dir=existing), alone:
        check_replaceable(out, layout, layout.names, own_files(out, layout))


@contextlib.contextmanager
def replacing_results(
    out: Path,
    layout: Layout,
    sources: Sequence[Path] = (),
    extent: Extent | None = None,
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
            allowed = min((files.audience(s, new) for s in sources), default=0o777)
            with _alone_in(out):
                if extent and (lost := _would_lose(out, extent)):
                    raise _fuller(out, lost)
                _swap(out, new, old, layout, allowed)


def _swap(out: Path, new: Path, old: Path, layout: Layout, allowed: int) -> None:
    paths = sorted(path for path in new.rglob("*") if path.is_file())
    written = {path.relative_to(new).as_posix(): files.digest(path) for path in paths}
    own = own_files(out, layout)
    check_replaceable(out, layout, written, own)
    modes = {name: (out / name).stat().st_mode for name in own}
    # What a file of a new name shows may have been in any of the old ones.
    folders = {(out / name).parent for name in own} - {out}
    before = [*modes.values(), *(folder.stat().st_mode for folder in folders)]
    strictest = functools.reduce(operator.and_, before, 0o777) | 0o700
    for name in written:
        files.restrict(new / name, modes.get(name, strictest) & allowed)
    # The manifest comes first and lists both sets, so that a folder which a crash leaves
    # half full is still known for ours.
    listed = {
        name: sorted({each[name] for each in (own, written) if name in each})
        for name in sorted({*own, *written})
    }
    files.write_json(new / layout.manifest, listed)
    first = [(new / layout.manifest, out / layout.manifest)]
    if (out / layout.manifest).exists():
        first.insert(0, (out / layout.manifest, old / layout.manifest))
    _move_all(
        first
        + [(out / name, old / name) for name in own]
        + [(new / name, out / name) for name in written]
    )


def _would_lose(out: Path, extent: Extent) -> str:
    try:
        return extent.lacks(json.loads((out / extent.record).read_bytes()))
    except UserError:
        raise
    except (OSError, ValueError, LookupError, TypeError):
        return ""  # There is none, or it is damaged or not ours.


def _fuller(out: Path, lost: str) -> UserError:
    return UserError(
        f"{out} holds a fuller result for the same model, with {lost}.\n"
        "Give another --out, or delete that folder first."
    )


@contextlib.contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    lock = out / ".results.lock"
    busy = f"Another command is writing to {out}. Run this one again."
    with locks.locked(lock, busy, _WAIT_SECONDS):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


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
