"""Submits jobs to Slurm as arrays, and runs one in its allocation."""

import signal
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import submitit

from wmaudit.core.errors import UserError
from wmaudit.core.signals import deferred_signals
from wmaudit.sweeps.folder import Plan, SweepFolder
from wmaudit.sweeps.plan import Job
from wmaudit.sweeps.squeue import JOB_NAME, Entry, is_running, slurm
from wmaudit.sweeps.worker import FINISHED, STOPPED, run_job

# Time to finish a compilation and save. Slurm may warn up to a minute earlier.
_WARNING_SECONDS = 180
# Ends a job whose audit, which cannot resume, never fits in the time limit.
_MOST_TIMEOUTS = 50
_WARNING = signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"]


class SlurmTask(submitit.helpers.Checkpointable):
    """On Slurm's warning, submitit requeues this as it is: the run folder has the rest."""

    def __call__(self, folder: SweepFolder, name: str, devices: int) -> None:
        # Slurm may send its warning to every process of the job. Those that a thread
        # starts inherit the thread's signal mask, so the warning cannot kill them.
        shielded = ThreadPoolExecutor(
            1, initializer=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [_WARNING])
        )
        with deferred_signals(_WARNING) as received, shielded:
            outcome = shielded.submit(
                run_job,
                folder,
                folder.plan(),
                name,
                devices=devices,
                environment={},
                should_stop=lambda: bool(received),
            ).result()
        # Slurm leaves a job running after the warning, and in a pre-emption's grace
        # time, and would not requeue one that ended then. A cancelled job is not running.
        if outcome == STOPPED and is_running(submitit.JobEnvironment().job_id):
            signal.raise_signal(_WARNING)  # For submitit, now that the run is saved.
        if outcome != FINISHED:
            raise SystemExit(f"{name}: {outcome}. Its log is {folder.log(name)}")


def submit(
    folder: SweepFolder,
    plan: Plan,
    queued: Mapping[str, Entry],
    devices: int,
    parameters: Mapping[str, Any],
) -> dict[str, str]:
    """Submits the unfinished jobs that are not `queued`, and returns their new ids.

    `parameters` are those of `submitit.SlurmExecutor`.
    """
    ids = {name: entry.id for name, entry in queued.items()}
    arrays: dict[tuple[str, ...], list[Job]] = defaultdict(list)
    due: set[str] = set()
    for job in folder.unfinished(plan):
        if job.name in ids and due.intersection(job.needs):
            # It waits for an attempt that failed, and would not wait for the new one.
            slurm("scancel", ids.pop(job.name), cure="Launch again.")
        if job.name not in ids:
            due.add(job.name)
            arrays[tuple(job.needs)].append(job)
    for needs, jobs in sorted(arrays.items(), key=lambda array: len(array[0])):
        # Not `afterok`, under which a failure would leave them in the queue for ever.
        after = ":".join(ids[need] for need in needs if need in ids)
        dependency = f"afterany:{after}" if after else None
        ids |= _submit_array(
            folder, jobs, devices, {**parameters, "dependency": dependency}
        )
    return {name: slurm_id for name, slurm_id in ids.items() if name in due}


def _submit_array(
    folder: SweepFolder,
    jobs: Sequence[Job],
    devices: int,
    parameters: Mapping[str, Any],
) -> dict[str, str]:
    executor = submitit.SlurmExecutor(folder.slurm_logs, _MOST_TIMEOUTS)
    executor.update_parameters(
        job_name=JOB_NAME,
        signal_delay_s=_WARNING_SECONDS,
        stderr_to_stdout=True,
        wckey=None,
        **parameters,
    )
    names = [job.name for job in jobs]
    for name in names:
        folder.forget(name)
    try:
        with executor.batch():
            tasks = [
                executor.submit(SlurmTask(), folder, name, devices) for name in names
            ]
    except submitit.core.utils.FailedJobError:  # It has printed Slurm's reason.
        raise UserError(
            "Slurm refused the jobs. Check --account, --partition and what they ask for."
        ) from None
    ids = {name: task.job_id for name, task in zip(names, tasks, strict=True)}
    for name, slurm_id in ids.items():
        folder.write_note(name, "slurm_id", slurm_id)
    return ids
