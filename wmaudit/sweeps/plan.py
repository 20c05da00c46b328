"""Cuts a sweep into jobs. Every path here is relative to the sweep's folder."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from wmaudit.audit.folder import IN_A_RUN
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import preset_config, run_name, spell
from wmaudit.runs.registry import recipe_of
from wmaudit.sweeps.named import Sweep

REPORT = "report/report.html"
AUDIT_FOLDERS = {
    protocol: folder for (protocol, shadow), folder in IN_A_RUN.items() if not shadow
}


class Step(NamedTuple):
    command: list[str]  # As a sweep's records store it, and know it by.
    paths: list[str]  # What it reads and writes. A change to any makes it due again.
    takes_devices: bool = True

    @property
    def arguments(self) -> list[str]:
        """What follows `wmaudit`."""
        return [self.command[0].removeprefix("experiments."), *self.command[1:]]


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    steps: list[Step]
    needs: list[str]  # Jobs that must have finished first.
    gpu_hours: float = 0.0


def plan_jobs(sweep: Sweep, seeds_per_job: int) -> list[Job]:
    """Each job comes after those that it needs. The last is the report."""
    jobs = [
        job
        for group in sweep.groups()
        for job in _group_jobs(sweep, group, seeds_per_job)
    ]
    paths = dict.fromkeys(p for job in jobs for step in job.steps for p in step.paths)
    report = Step(
        ["experiments.report", "--runs=.", "--out=report"],
        [*paths, REPORT],
        takes_devices=False,
    )
    return [*jobs, Job("report", [report], [job.name for job in jobs])]


def _group_jobs(
    sweep: Sweep, group: Sequence[RunConfig], seeds_per_job: int
) -> list[Job]:
    recipe = recipe_of(group[0].agent)
    size = seeds_per_job if recipe.seeds_share_a_gpu else 1
    cohorts = [group[start : start + size] for start in range(0, len(group), size)]
    references = group if sweep.references else []
    protocols = [p for p in sweep.audits if p != "matched" or group[0].holdout]
    audits_wait = bool(protocols and references) and len(cohorts) > 1

    def audits(runs: Sequence[RunConfig]) -> list[Step]:
        return [_audit(run, p, references) for run in runs for p in protocols]

    jobs = [
        Job(
            _name(cohort),
            [_train(cohort), *([] if audits_wait else audits(cohort))],
            [],
            sum(recipe.gpu_hours * run.steps / 100_000 for run in cohort),
        )
        for cohort in cohorts
    ]
    if audits_wait:
        jobs.append(Job(f"audit-{_name(group)}", audits(group), [j.name for j in jobs]))
    return jobs


def _name(runs: Sequence[RunConfig]) -> str:
    """Such as `dreamer-krull-seed0..4-nolp`."""
    first = f"-seed{runs[0].seed}"
    seeds = f"{first}..{runs[-1].seed}" if len(runs) > 1 else first
    return run_name(runs[0]).replace(first, seeds, 1)


def _train(runs: Sequence[RunConfig]) -> Step:
    config = runs[0]
    preset = preset_config(config.agent, config.preset, config.size).flat()
    settings = [
        f"--{spell(name, value)}"
        for name, value in config.flat().items()
        if name in ("agent", "preset") or (name != "seed" and value != preset[name])
    ]
    seeds = ",".join(str(run.seed) for run in runs)
    outputs = ["config.json", "checkpoints"]
    if config.evaluation_episodes:
        outputs.append("evaluation.json")
    return Step(
        ["experiments.train", *settings, f"--seeds={seeds}", "--run=."],
        [f"{run_name(run)}/{output}" for run in runs for output in outputs],
    )


def _audit(run: RunConfig, protocol: str, references: Sequence[RunConfig]) -> Step:
    name = run_name(run)
    others = [run_name(other) for other in references if other != run]
    return Step(
        [
            "experiments.mia",
            f"--run={name}",
            f"--protocol={protocol}",
            *(f"--references={other}" for other in others),
        ],
        [
            *(f"{each}/checkpoints" for each in (name, *others)),
            f"{name}/{AUDIT_FOLDERS[protocol]}/audit.json",
        ],
    )
