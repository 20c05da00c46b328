"""Writes that are whole or absent, permissions, and file faults that name their file."""

import contextlib
import errno
import hashlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from wmaudit.core.errors import UserError

# These say nothing against a file, so nobody must be told to delete it.
_NO_DAMAGE = {
    errno.EACCES: "Fix the permissions, then run the same command again.",
    errno.EPERM: "Fix the permissions, then run the same command again.",
    errno.ENOMEM: "Free some memory, or use a machine with more.",
    errno.EMFILE: "Raise the limit on open files with ulimit -n.",
}
_CANNOT_WRITE = {
    errno.ELOOP: "Remove that link",
    errno.ENOTDIR: "Name a folder, not a file",
    errno.EEXIST: "Move the file that is in the way",
}


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Reports a failed write, such as on a full disk, with the path it was for."""
    try:
        yield
    except OSError as error:
        cure = _CANNOT_WRITE.get(error.errno or 0, "Make room or fix the permissions")
        culprit = error.filename if error.errno == errno.ELOOP else None
        raise UserError(
            f"Cannot write {culprit or path}: {error.strerror or error}. "
            f"{cure}, then run the same command again."
        ) from error


@contextlib.contextmanager
def reading(path: Path, cure: str = "Restore it from a copy.") -> Iterator[None]:
    """Reports any failure to parse `path`: parsers raise all kinds on bad bytes."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if advice := _NO_DAMAGE.get(_error_number(error)):
            raise UserError(
                f"Cannot read {path}: {os.strerror(_error_number(error))}. {advice}"
            ) from error
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        raise UserError(f"{path} is missing or damaged ({cause}).\n{cure}") from error


def _error_number(error: Exception) -> int:
    if isinstance(error, MemoryError):
        return errno.ENOMEM
    return (error.errno or 0) if isinstance(error, OSError) else 0


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` only once it is whole on disk.

    It has the permissions of the file that it replaces. Neither its own name nor `path`
    is followed if it is a link, since the folder may be someone else's.
    """
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                if path.is_file():
                    os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode) & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def audience(source: Path, folder: Path) -> int:
    """The permissions that a copy of the folder `source` may have, in `folder`.

    The group and others each keep theirs only if they can read all of the source.
    """
    source, group = source.resolve(), folder.stat().st_gid
    inside = [path for path in source.rglob("[!.]*") if path.exists()]
    for target in [path.resolve() for path in inside if path.is_symlink()]:
        inside += [*target.parents, *filter(Path.exists, target.rglob("[!.]*"))]
    allowed = 0o777
    for found in (path.stat() for path in {*source.parents, source, *inside}):
        needed = stat.S_IXOTH if stat.S_ISDIR(found.st_mode) else stat.S_IROTH
        if not found.st_mode & needed:
            shared = found.st_gid == group and found.st_mode & needed << 3
            allowed &= 0o770 if shared else 0o700
    return allowed


def restrict(path: Path, allowed: int) -> None:
    """Takes away the permissions that are not `allowed`."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if taken := mode & 0o777 & ~allowed:
        path.chmod(mode & ~taken)


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")
