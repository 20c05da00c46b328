"""Shares jobs out among the GPUs of one host."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from wmaudit.sweeps.folder import Plan, SweepFolder
from wmaudit.sweeps.plan import Job
from wmaudit.sweeps.worker import RUNNING, run_job

Slot = Sequence[str]  # The GPUs of one job, as CUDA names them; empty for the CPU.


def run_jobs(
    folder: SweepFolder,
    plan: Plan,
    jobs: Sequence[Job],
    slots: Sequence[Slot],
    should_stop: Callable[[], bool],
) -> Iterator[tuple[str, str]]:
    """Yields a job's name and state when it starts, and again when it ends."""
    waiting, free = list(jobs), list(slots)
    open_names = {job.name for job in jobs}
    running: dict[Future[str], tuple[str, Slot]] = {}
    with ThreadPoolExecutor(len(slots)) as pool:
        while running or (waiting and not should_stop()):
            ready = [job for job in waiting if open_names.isdisjoint(job.needs)]
            for job in [] if should_stop() else ready[: len(free)]:
                waiting.remove(job)
                slot = free.pop(0)
                future = pool.submit(
                    run_job,
                    folder,
                    plan,
                    job.name,
                    devices=len(slot),
                    environment=_environment(slot),
                    should_stop=should_stop,
                )
                running[future] = job.name, slot
                yield job.name, RUNNING
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name, slot = running.pop(future)
                open_names.remove(name)
                free.append(slot)
                yield name, future.result()


def _environment(slot: Slot) -> dict[str, str]:
    if slot:
        return {"CUDA_VISIBLE_DEVICES": ",".join(slot)}
    return {"JAX_PLATFORMS": "cpu"}
