"""Submits a sweep to Slurm. The same command again retries what did not finish.

    wmaudit sweep slurm --sweep=lp --dry_run
    wmaudit sweep slurm --sweep=lp --account=NAME --partition=gpu --time=4:00:00

Every setting of `wmaudit train` is a flag here too. BUILD.md has the rest.
"""

import math
import os
import re
import shlex
import shutil
from typing import Any

from absl import flags

from wmaudit.commands.support import sweep_flags
from wmaudit.core.errors import UserError
from wmaudit.sweeps.folder import SweepFolder
from wmaudit.sweeps.plan import REPORT
from wmaudit.sweeps.squeue import in_queue

_FEWEST_MINUTES = 10
# The launcher's own, which it needs as they are.
_RESERVED = {"array", "dependency", "job-name", "nodes", "ntasks", "output", "signal"}

_ACCOUNT = flags.DEFINE_string("account", None, "The account to charge.")
_PARTITION = flags.DEFINE_string("partition", None, "The partition to run in.")
_TIME = flags.DEFINE_string(
    "time", "4:00:00", "As for sbatch. Near this limit a job saves and is requeued."
)
_GPU_TYPE = flags.DEFINE_string(
    "gpu_type", None, "Such as h200 or a100, as `sinfo -o %G` names it."
)
_CPUS = flags.DEFINE_integer("cpus", 8, "CPUs for each job.", 1)
_MEMORY_GB = flags.DEFINE_integer("memory_gb", 64, "Host memory for each job.", 1)
_PARALLEL = flags.DEFINE_integer("parallel", 32, "Most jobs that train at once.", 1)
_SBATCH = flags.DEFINE_multi_string(
    "sbatch", [], "Any other sbatch option, such as qos=long or exclusive."
)
USUAL = (
    "sweep",
    "games",
    "agents",
    "seeds",
    "vary",
    "out",
    "account",
    "partition",
    "time",
    "dry_run",
)


def main() -> None:
    folder, plan = sweep_flags.chosen_folder(), sweep_flags.chosen_plan()
    devices = sweep_flags.DEVICES.value
    parameters = _parameters(devices)
    _check_path(folder)
    if sweep_flags.DRY_RUN.value:
        sweep_flags.print_dry_run(folder, plan)
        return
    if not shutil.which("sbatch"):
        raise UserError(
            "There is no sbatch here. Without Slurm, use `wmaudit sweep local`."
        )

    for name in _overriding_variables():
        os.environ.pop(name, None)

    from wmaudit.sweeps.cluster import submit

    with folder.claim():
        earlier = folder.plan()
        queued = in_queue(folder, earlier)
        if queued and earlier != plan:
            raise UserError(
                f"Slurm still has jobs of another sweep in {folder.path}. "
                "Wait, or give another --out."
            )
        folder.save_plan(plan)
        submitted = submit(folder, plan, queued, devices, parameters)
    if not (submitted or queued):
        print(f"Every job has finished.\nReport: {folder.path / REPORT}")
        return
    for name, slurm_id in submitted.items():
        print(f"{name}: Slurm job {slurm_id}")
    print(
        f"Submitted {len(submitted)} of {len(plan)} jobs; "
        f"{len(queued.keys() - submitted.keys())} were already in the queue.\n"
        f"To follow them: wmaudit sweep status --out={shlex.quote(str(folder.path))}"
    )


def _overriding_variables() -> list[str]:
    """sbatch lets these beat a script's lines, so they would undo the flags given."""
    typed = {
        "account": ["SBATCH_ACCOUNT"],
        "partition": ["SBATCH_PARTITION"],
        "time": ["SBATCH_TIMELIMIT"],
        "gpu_type": ["SBATCH_GRES"],
        "memory_gb": [
            "SBATCH_MEM_PER_NODE",
            "SBATCH_MEM_PER_CPU",
            "SBATCH_MEM_PER_GPU",
        ],
    }
    own = ["SBATCH_ARRAY_INX", "SBATCH_JOB_NAME", "SBATCH_OUTPUT", "SBATCH_SIGNAL"]
    return own + [
        name
        for flag, names in typed.items()
        if flags.FLAGS[flag].present
        for name in names
    ]


def _parameters(devices: int) -> dict[str, Any]:
    texts = [_ACCOUNT.value, _PARTITION.value, _GPU_TYPE.value, *_SBATCH.value]
    for text in filter(None, texts):
        if not text.isprintable():  # A line break would end its #SBATCH comment.
            raise UserError(f"{text!r} must be one line of printable text.")
    options = dict(map(_option, _SBATCH.value))
    # Slurm takes only one way of asking for memory.
    own_memory = options.keys() & {"mem-per-cpu", "mem-per-gpu"}
    gpus = filter(None, ["gpu", _GPU_TYPE.value, str(devices)])
    return {
        "account": _ACCOUNT.value,
        "partition": _PARTITION.value,
        "time": _minutes(_TIME.value),
        "gres": ":".join(gpus),
        "cpus_per_task": _CPUS.value,
        # Slurm 22.05 does not pass a job's CPUs on to its steps.
        "srun_args": ["--ntasks=1", f"--cpus-per-task={_CPUS.value}"],
        "mem": None if own_memory else f"{_MEMORY_GB.value}G",
        "array_parallelism": _PARALLEL.value,
        "additional_parameters": {"requeue": True} | options,
    }


def _option(text: str) -> tuple[str, str | bool]:
    name, equals, value = text.removeprefix("--").partition("=")
    if not re.fullmatch(r"[a-z]+(-[a-z]+)*", name):
        raise UserError(f"--sbatch takes a long option, as in qos=long, not {text!r}.")
    if name in _RESERVED:
        raise UserError(f"The launcher sets {name} itself. Leave out --sbatch={text}.")
    if name == "time":
        raise UserError(f"Write --{name}={value}, not --sbatch={text}.")
    return name, value if equals else True


def _minutes(text: str) -> int:
    """Reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, as sbatch does."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text)):
        raise UserError(f"--time takes a limit such as 4:00:00 or 2-0, not {text!r}.")
    days, clock = match[1], [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if days or len(clock) == 3 else (60, 1)
    seconds = sum(part * unit for part, unit in zip(clock, units, strict=False))
    minutes = int(days or 0) * 24 * 60 + math.ceil(seconds / 60)
    if minutes < _FEWEST_MINUTES:
        raise UserError(
            f"--time={text} leaves no time to start and to save. "
            f"Give {_FEWEST_MINUTES} minutes or more, as in 4:00:00."
        )
    return minutes


def _check_path(folder: SweepFolder) -> None:
    path = str(folder.path)
    if not path.isprintable() or "%" in path:
        raise UserError(
            f"Slurm cannot keep logs in {path!r}. "
            "Give an --out with no % or line break."
        )
