"""On a file system without flock, a lock holds while its holder lives, and no longer."""

import errno
import fcntl
import subprocess
import sys

import pytest

from wmaudit.core import locks
from wmaudit.core.errors import UserError

HOLDER = """
import errno, fcntl, pathlib, socket, sys
def no_flock(*_): raise OSError(errno.ENOSYS, "no flock")
fcntl.flock = no_flock
socket.gethostname = lambda: "another-node"
from wmaudit.core import locks
locks._LEASE_SECONDS = 2.0
with locks.locked(pathlib.Path(sys.argv[1]), "taken"):
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_lost_nodes_lock_lapses(tmp_path, monkeypatch, number):
    def no_flock(*_):
        raise OSError(number, "no flock")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 2.0)
    path, pipe = tmp_path / "lock", subprocess.PIPE
    assert not locks.is_locked(path)
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        with pytest.raises(UserError, match="taken"), locks.locked(path, "taken"):
            pass
        assert locks.is_locked(path)
        holder.kill()

    with locks.locked(path, "taken"):
        assert locks.is_locked(path)
    assert not locks.is_locked(path)
