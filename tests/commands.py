"""Runs the commands as a user would."""

import os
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
        out, err = process.communicate(timeout=900)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(module, *flags, cwd, **options):
    return finish(start(module, *flags, cwd=cwd, **options))
