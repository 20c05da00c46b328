"""Locks that end with their holder, on any file system that hosts may share."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from wmaudit.core import files
from wmaudit.core.errors import UserError

# As Lustre and NFS answer when they are mounted without `flock`.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_LEASE_SECONDS = 60.0


@contextlib.contextmanager
def locked(path: Path, if_taken: str, wait_seconds: float = 0) -> Iterator[None]:
    """Holds the lock file `path`, or fails with the message `if_taken`.

    Without `flock` it holds a lease, which it renews and a lost node does not.
    """
    with files.writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = _flock(path, wait_seconds) or _lease(path, wait_seconds)
        except filelock.Timeout:
            raise UserError(if_taken) from None
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    with files.writing(path.parent):
        try:
            if lock := _flock(path, 0):
                lock.release()
                return False
            return time.time() - _lease_file(path).stat().st_mtime < _LEASE_SECONDS
        except filelock.Timeout:
            return True
        except FileNotFoundError:
            return False


def _flock(path: Path, wait_seconds: float) -> filelock.BaseFileLock | None:
    lock = filelock.FileLock(path, timeout=wait_seconds, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno in _NO_FLOCK:
            return None
        raise
    return lock


def _lease(path: Path, wait_seconds: float) -> filelock.BaseFileLock:
    def stop(_: object) -> None:
        """Such as after a long suspension. To go on would write over the new holder."""
        print(
            f"Another process has taken over {path.parent}.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(1)

    lease = filelock.SoftFileLease(
        _lease_file(path),
        lease_duration=_LEASE_SECONDS,
        on_compromise=stop,
        # A lease is known to have lapsed only once it has been watched for its length.
        timeout=wait_seconds + 1.5 * _LEASE_SECONDS,
    )
    lease.acquire()
    return lease


def _lease_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.lease")
