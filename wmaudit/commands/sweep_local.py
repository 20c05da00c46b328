"""Runs a sweep on the GPUs of this host. The same command again resumes it.

    wmaudit sweep local --sweep=audit --dry_run
    wmaudit sweep local --games=krull,pong --seeds=0,1,2 --vary=lp=true,false

Every setting of `wmaudit train` is a flag here too. BUILD.md has the rest.
"""

import os
import shlex
import subprocess
import sys

from absl import flags

from wmaudit.commands.support import sweep_flags
from wmaudit.core.errors import UserError
from wmaudit.core.signals import deferred_signals
from wmaudit.sweeps.plan import REPORT
from wmaudit.sweeps.pool import Slot, run_jobs
from wmaudit.sweeps.squeue import in_queue

_GPUS = flags.DEFINE_list(
    "gpus",
    None,
    "Such as 0,1; or none, for the CPU. By default CUDA_VISIBLE_DEVICES, or else all.",
)
USUAL = (
    "sweep",
    "games",
    "agents",
    "seeds",
    "vary",
    "preset",
    "steps",
    "out",
    "gpus",
    "dry_run",
)


def main() -> None:
    folder, plan = sweep_flags.chosen_folder(), sweep_flags.chosen_plan()
    if sweep_flags.DRY_RUN.value:
        sweep_flags.print_dry_run(folder, plan)
        return
    slots = _slots(sweep_flags.DEVICES.value)
    with folder.claim(), deferred_signals() as received:
        if in_queue(folder, folder.plan()):
            raise UserError(
                f"Slurm has jobs of {folder.path}. Wait, or give another --out."
            )
        folder.save_plan(plan)
        jobs = folder.unfinished(plan)
        for job in jobs:
            folder.forget(job.name)
        print(f"{len(jobs)} of {len(plan)} jobs to run. Logs: {folder.records}")
        for name, state in run_jobs(folder, plan, jobs, slots, lambda: bool(received)):
            print(f"{name}: {state}", flush=True)
    if not (left := folder.unfinished(plan)):
        print(f"Report: {folder.path / REPORT}")
    elif received:
        print("Stopped. The same command resumes.")
        sys.exit(128 + received[0])
    else:
        raise UserError(
            f"{len(left)} of {len(plan)} jobs did not finish. The same command retries.\n"
            f"To see why: wmaudit sweep status --out={shlex.quote(str(folder.path))}"
        )


def _slots(devices: int) -> list[Slot]:
    gpus = _GPUS.value or _visible_gpus()
    if gpus == ["none"] and devices == 1:
        return [[]]
    if not all(gpu.isdecimal() or gpu.startswith(("GPU-", "MIG-")) for gpu in gpus):
        raise UserError(
            f"Cannot put a job on the GPUs {','.join(gpus)!r}. Give --gpus their numbers "
            "or UUIDs, or --gpus=none with one device."
        )
    if len(set(gpus)) < len(gpus):
        raise UserError("Name each GPU once: a job takes most of its GPU's memory.")
    if len(gpus) < devices:
        raise UserError(f"--devices={devices} needs that many GPUs, not {len(gpus)}.")
    starts = range(0, len(gpus) - devices + 1, devices)
    return [gpus[start : start + devices] for start in starts]


def _visible_gpus() -> list[str]:
    listing = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listing is None:
        query = "nvidia-smi --query-gpu=uuid --format=csv,noheader"
        status, listing = subprocess.getstatusoutput(query)
        listing = "" if status else listing
    if not (gpus := listing.replace(",", " ").split()):
        raise UserError(
            "Found no GPU. On a cluster, use `wmaudit sweep slurm`; "
            "to try this on the CPU, give --gpus=none --preset=smoke."
        )
    return gpus
