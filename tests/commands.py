"""Runs the commands as a user would."""

import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def start(module, *flags, cwd, env=(), **options):
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, flags)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **dict(env)},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **options,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(module, *flags, cwd, **options):
    return finish(start(module, *flags, cwd=cwd, **options))


def start_hosts(module, *flags, cwd, env=()):
    """Two `jax.distributed` processes on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    shared = (*flags, f"--coordinator={address}", "--hosts=2")
    return [
        start(module, *shared, f"--host_index={i}", cwd=cwd, env=env) for i in range(2)
    ]
