"""Runs one job, on this host or inside a Slurm allocation."""

import datetime
import os
import platform
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TextIO

from wmaudit.core import files
from wmaudit.sweeps.folder import Plan, SweepFolder
from wmaudit.sweeps.plan import Step

RUNNING, FINISHED, STOPPED = "running", "finished", "stopped"
_POLL_SECONDS = 0.2
_PACKAGES = Path(__file__).parents[2]


def run_job(
    folder: SweepFolder,
    plan: Plan,
    name: str,
    *,
    devices: int,
    environment: Mapping[str, str],
    should_stop: Callable[[], bool],
) -> str:
    """Takes the steps that are due, and records and returns the outcome.

    Once `should_stop`, the present step gets SIGTERM, on which training saves.
    """

    def work(log: TextIO) -> str:
        for need in plan[name].needs:
            if not folder.is_finished(need, plan):
                return f"blocked by {need}"
        for step in plan[name].steps:
            if folder.is_done(step):
                continue
            if should_stop():
                return STOPPED
            command = _command(step, devices)
            _say(log, shlex.join(command))
            code = _call(command, folder.path, environment, log, should_stop)
            if code:
                return STOPPED if should_stop() else f"failed: {_cause(code)}"
            if missing := folder.missing(step):
                return f"failed: {missing[0]} is missing"
            folder.record_done(step)
        return FINISHED

    folder.write_note(name, "outcome", RUNNING)
    with files.writing(folder.log(name)), folder.log(name).open("a") as log:
        outcome = work(log)
        _say(log, outcome)
    folder.write_note(name, "outcome", outcome)
    return outcome


def _command(step: Step, devices: int) -> list[str]:
    spread = [f"--devices={devices}"] if step.takes_devices and devices > 1 else []
    return [sys.executable, "-u", "-m", "wmaudit", *step.arguments, *spread]


def _call(
    command: list[str],
    folder: Path,
    environment: Mapping[str, str],
    log: TextIO,
    should_stop: Callable[[], bool],
) -> int:
    # Left to choose, JAX takes the CPU when CUDA fails, and the job then takes days.
    full = {"JAX_PLATFORMS": "cuda,cpu", **os.environ, **environment}
    # Steps run in the sweep's folder, and must find the launcher's own code from there.
    searched = [str(_PACKAGES), os.environ.get("PYTHONPATH")]
    full["PYTHONPATH"] = os.pathsep.join(filter(None, searched))
    with subprocess.Popen(
        command, cwd=folder, env=full, stdin=subprocess.DEVNULL, stdout=log, stderr=log
    ) as process:
        while not should_stop():
            try:
                return process.wait(_POLL_SECONDS)
            except subprocess.TimeoutExpired:
                continue
        process.terminate()
        return process.wait()


def _cause(code: int) -> str:
    return f"exit status {code}" if code > 0 else f"{signal.strsignal(-code)}".lower()


def _say(log: TextIO, text: str) -> None:
    stamp = f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S} {platform.node()}"
    print(f"\n[{stamp}] {text}", file=log, flush=True)
