"""The flags that both launchers take: which runs, in which folder."""

import dataclasses
import shlex
from pathlib import Path
from typing import Any

from absl import flags

from wmaudit.commands.support.config_flags import define_config_flags, parse_seeds
from wmaudit.core.errors import UserError
from wmaudit.envs.games import GAMES
from wmaudit.runs.claims import check_trainable
from wmaudit.runs.config import ADJUSTABLE
from wmaudit.runs.folder import RUNS
from wmaudit.runs.presets import preset_config
from wmaudit.runs.registry import recipes
from wmaudit.sweeps.folder import Plan, SweepFolder
from wmaudit.sweeps.named import SWEEPS, Sweep, Variant
from wmaudit.sweeps.plan import AUDIT_FOLDERS, plan_jobs

_AXES = ("game", "agent", "seed")

_SETTINGS = define_config_flags()
_SWEEP = flags.DEFINE_enum(
    "sweep",
    None,
    list(SWEEPS),
    "A named sweep. The other flags change it.",
)
_GAMES = flags.DEFINE_list("games", None, "Such as krull,pong; or all.")
_AGENTS = flags.DEFINE_list("agents", None, "Such as dreamer,iris (dreamer)")
_SEEDS = flags.DEFINE_list("seeds", None, "Such as 0,1,2 (0)")
_VARY = flags.DEFINE_multi_string(
    "vary",
    [],
    "SETTING=A,B,C gives runs for each value.",
)
_AUDITS = flags.DEFINE_list(
    "audits",
    None,
    "matched, paper, both between commas, or none (matched)",
)
_REFERENCES = flags.DEFINE_bool(
    "references",
    True,
    "Calibrate each audit on the other seeds' runs.",
)
_SEEDS_PER_JOB = flags.DEFINE_integer(
    "seeds_per_job",
    5,
    "Most seeds in one program; for iris it is 1.",
    1,
)
_OUT = flags.DEFINE_string(
    "out",
    None,
    "The sweep's folder; by default runs/NAME or runs/sweep.",
)
DEVICES = flags.DEFINE_integer("devices", 1, "GPUs for each job.", 1)
DRY_RUN = flags.DEFINE_bool(
    "dry_run",
    False,
    "Print the jobs and their GPU-hours, and start none.",
)


def chosen_folder() -> SweepFolder:
    path = Path(_OUT.value or RUNS / (_SWEEP.value or "sweep")).expanduser()
    check_trainable(path)
    if (path / "config.json").exists():
        raise UserError(f"{path} is a run. Give --out a folder to keep runs in.")
    return SweepFolder(path.absolute())


def chosen_plan() -> Plan:
    return {job.name: job for job in plan_jobs(_sweep(), _SEEDS_PER_JOB.value)}


def print_dry_run(folder: SweepFolder, plan: Plan) -> None:
    jobs = folder.unfinished(plan)
    for job in jobs:
        hours = f", {job.gpu_hours:,.1f} GPU-hours" if job.gpu_hours else ""
        after = f", after {len(job.needs)} of the above" if job.needs else ""
        print(f"{job.name}{hours}{after}")
        for step in job.steps:
            print(f"    wmaudit {shlex.join(step.arguments)}")
    print(
        f"\n{len(jobs)} of {len(plan)} jobs to run in {folder.path}\n"
        f"About {sum(job.gpu_hours for job in jobs):,.1f} GPU-hours of training, "
        "at the full preset's speed with a GPU to each seed."
    )


def _sweep() -> Sweep:
    settings = _SETTINGS()
    for axis in _AXES:
        if axis in settings:
            raise UserError(f"A sweep takes --{axis}s, not --{axis}.")
    given: dict[str, Any] = {
        "games": list(GAMES) if _GAMES.value == ["all"] else _GAMES.value,
        "agents": _AGENTS.value,
        "seeds": _seeds(),
        "audits": _audits(),
        "references": _REFERENCES.value,
    }
    sweep = dataclasses.replace(
        SWEEPS[_SWEEP.value] if _SWEEP.value else Sweep(),
        **{name: value for name, value in given.items() if value is not None},
    ).crossed([settings])
    if not (sweep.games and sweep.agents):
        raise UserError(
            f"Name a sweep (--sweep={'|'.join(SWEEPS)}),\n"
            "or what to train, as in --games=krull,pong --agents=dreamer."
        )
    for text in _VARY.value:
        sweep = sweep.crossed(_variants(text))
    if "matched" in (_AUDITS.value or []) and not all(
        group[0].holdout for group in sweep.groups()
    ):
        raise UserError("A matched audit needs withheld play. Give --holdout above 0.")
    return sweep


def _seeds() -> list[int] | None:
    return None if _SEEDS.value is None else parse_seeds(_SEEDS.value)


def _audits() -> list[str] | None:
    if _AUDITS.value is None:
        return None
    if _AUDITS.value != ["none"] and not set(_AUDITS.value) <= set(AUDIT_FOLDERS):
        raise UserError("--audits takes matched, paper, matched,paper or none.")
    return [protocol for protocol in AUDIT_FOLDERS if protocol in _AUDITS.value]


def _variants(text: str) -> list[Variant]:
    name, _, values = text.partition("=")
    known = any(name in preset_config(agent, "full").flat() for agent in recipes())
    if not (known and values):
        raise UserError(
            "--vary takes a setting and its values, as in "
            f"--vary=linear_prior.window=4,8, not {text!r}."
        )
    if name in _AXES:
        raise UserError(f"Write --{name}s={values}, not --vary={text}.")
    if name in ADJUSTABLE:
        raise UserError(
            f"Runs that differ only in {name} share a folder. "
            "Launch a sweep for each value, with its own --out."
        )
    parser: Any = flags.FLAGS[name].parser
    try:
        return [{name: parser.parse(value)} for value in values.split(",")]
    except ValueError:
        raise UserError(
            f"--vary={text}: each value of {name} must be of type {parser.flag_type()}."
        ) from None
