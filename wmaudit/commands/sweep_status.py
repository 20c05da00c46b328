"""Shows the state of each job of a sweep, or one job's log.

wmaudit sweep status
wmaudit sweep status --out=runs/lp --job=report
"""

import collections
import difflib
from pathlib import Path

from absl import flags

from wmaudit.core.errors import UserError
from wmaudit.runs.folder import RUNS
from wmaudit.sweeps.folder import Plan, SweepFolder
from wmaudit.sweeps.plan import REPORT
from wmaudit.sweeps.squeue import in_queue
from wmaudit.sweeps.worker import FINISHED, RUNNING

_OUT = flags.DEFINE_string(
    "out", None, "The sweep's folder; by default the one launched last under runs/."
)
_JOB = flags.DEFINE_string("job", None, "Print this job's whole log.")


def main() -> None:
    folder = SweepFolder(Path(_OUT.value).expanduser()) if _OUT.value else _newest()
    if not (plan := folder.plan()):
        raise UserError(f"No sweep was launched in {folder.path}. Give its --out.")
    if _JOB.value:
        _print_logs(folder, plan, _JOB.value)
        return
    states = _states(folder, plan)
    width = max(map(len, plan))
    for name, state in states.items():
        print(f"{name:{width}}  {state}")
        if state != FINISHED and folder.log(name).exists():
            print(f"    {folder.log(name)}")
            if state.startswith((RUNNING, "failed")) and (
                line := _last_line(folder, name)
            ):
                print(f"    {line}")
    counts = collections.Counter(s.split()[0].rstrip(":") for s in states.values())
    print("\n" + ", ".join(f"{count} {state}" for state, count in counts.items()))
    if set(counts) == {FINISHED}:
        print(f"Report: {folder.path.absolute() / REPORT}")
    print("--job=NAME prints a job's log.")


def _newest() -> SweepFolder:
    launched = [
        folder
        for folder in map(SweepFolder, RUNS.glob("*"))
        if folder.plan_file.exists()
    ]
    if not launched:
        raise UserError(
            f"No sweep was launched under {RUNS}/. Give its folder as --out."
        )
    folder = max(launched, key=lambda folder: folder.plan_file.stat().st_mtime_ns)
    print(f"Using the newest sweep, {folder.path}")
    return folder


def _states(folder: SweepFolder, plan: Plan) -> dict[str, str]:
    # Asked first, so that a job that ends meanwhile is not taken for a killed one.
    queued, claimed = in_queue(folder, plan), folder.is_claimed()

    def state(name: str) -> str:
        outcome = folder.note(name, "outcome")
        if folder.is_finished(name, plan):
            return FINISHED
        if entry := queued.get(name):
            if entry.state == "PENDING":
                return f"queued (Slurm job {entry.id}: {entry.reason})"
            return f"{entry.state.lower()} (Slurm job {entry.id})"
        if outcome == FINISHED:
            return "outdated: its files, or those that it used, have changed"
        if outcome not in ("", RUNNING):
            return outcome
        if slurm_id := folder.note(name, "slurm_id"):
            return f"killed (Slurm job {slurm_id})"
        if claimed:
            return outcome or "queued"
        return "killed" if outcome else "unstarted"

    return {name: state(name) for name in plan}


def _last_line(folder: SweepFolder, name: str) -> str:
    """Of the latest command's own output: the worker's lines start with a date."""
    text = folder.log(name).read_text(errors="replace")
    lines = [line for line in text.splitlines() if line.strip()]
    return next((line for line in reversed(lines[-2:]) if line[0] != "["), "")


def _print_logs(folder: SweepFolder, plan: Plan, name: str) -> None:
    if name not in plan:
        (close,) = difflib.get_close_matches(name, plan, n=1, cutoff=0)
        raise UserError(f"The sweep has no job {name!r}. Did you mean {close}?")
    slurm_id = folder.note(name, "slurm_id")
    logs = [folder.log(name), folder.slurm_logs / f"{slurm_id}_0_log.out"]
    if not (written := [log for log in logs if log.exists()]):
        print(f"{name} has not started, and has no log.")
    for log in written:
        print(f"==> {log} <==\n{log.read_text(errors='replace')}")
