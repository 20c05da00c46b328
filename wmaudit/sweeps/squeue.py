"""Asks Slurm about a sweep's jobs. It needs no accounting database."""

import subprocess
from typing import NamedTuple

from wmaudit.core.errors import UserError
from wmaudit.sweeps.folder import Plan, SweepFolder

JOB_NAME = "wmaudit"


class Entry(NamedTuple):
    id: str
    state: str  # Slurm's, such as PENDING.
    reason: str


def in_queue(folder: SweepFolder, plan: Plan) -> dict[str, Entry]:
    """The unfinished jobs that Slurm is running or has yet to run, by name."""
    names = {
        slurm_id: job.name
        for job in folder.unfinished(plan)
        if (slurm_id := folder.note(job.name, "slurm_id"))
    }
    if not names:
        return {}
    listing = slurm(
        "squeue",
        "--me",
        "--all",
        "--array",
        "--noheader",
        f"--name={JOB_NAME}",
        "--format=%i|%T|%r",
        cure=f"If the sweep has left the cluster, delete {folder.records / 'slurm_id'}.",
    )
    entries = [Entry(*line.split("|", 2)) for line in listing.splitlines()]
    return {names[entry.id]: entry for entry in entries if entry.id in names}


def is_running(slurm_id: str) -> bool:
    options = ("--noheader", f"--job={slurm_id}", "--format=%T")
    return slurm("squeue", *options, cure="Launch again.").split() == ["RUNNING"]


def slurm(*command: str, cure: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise UserError(f"Cannot run {command[0]}: {error.strerror}.\n{cure}") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{command[0]} failed ({cause}).\n{cure}")
    return done.stdout
