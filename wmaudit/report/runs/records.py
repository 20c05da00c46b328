"""Reads what a report needs out of run folders."""

import dataclasses
import glob
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from numpy.typing import NDArray

from wmaudit.audit.folder import IN_A_RUN
from wmaudit.audit.records import stored_step
from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.report.runs.curves import curve
from wmaudit.report.runs.published import TableOne
from wmaudit.runs import migrations
from wmaudit.runs.config import RunConfig
from wmaudit.runs.evaluation import load_evaluation
from wmaudit.runs.folder import EXPORT_FILE, Run, is_export, open_run
from wmaudit.runs.metrics import metrics_path, played, read_metrics

METRICS = ("episode_return", "lp/flagged", "lp/rejected_real")


class Audit(NamedTuple):
    subject: str
    step: int | None  # Of the audited checkpoint.
    protocol: str
    shadow: bool  # Whether it is in a folder for audits against another seed's run.
    verdict: str
    p_value: float | None
    aucs: dict[str, tuple[float | None, tuple[float, float] | None]]  # With intervals.
    table_one: TableOne | None  # Under the paper's protocol only.
    groups: str | None = None  # The verdict on whose data it saw, if that was asked.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    path: Path
    config: RunConfig
    played: int
    step: int = 0  # Of its checkpoint, which counts idle steps too.
    idle: int = 0  # Steps of training since the last one played.
    score: float | None  # None unless the run has finished and been evaluated.
    curves: dict[str, NDArray]  # By metric, on `curves.grid`.
    audits: Sequence[Audit] = ()
    # What it learnt from, by name and content, if it did not play.
    recordings: str = ""

    @property
    def finished(self) -> bool:
        return self.played >= self.config.steps and self.idle >= self.config.idle_steps


def find_runs(patterns: Sequence[str]) -> list[Path]:
    """The runs and exports that the patterns match, or that lie directly in a match."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        literal = Path(pattern).expanduser()
        matches = glob.glob(str(literal), recursive=True)  # noqa: PTH207
        runs = [
            run
            for match in ([literal] if literal.exists() else sorted(map(Path, matches)))
            for run in _runs_at(match)
        ]
        if not runs:
            raise UserError(
                f"No run folder matches {pattern!r}. "
                "Give a pattern in quotes, as in 'runs/*'."
            )
        for run in runs:
            found.setdefault(run.resolve(), run)
    return list(found.values())


def _runs_at(folder: Path) -> list[Path]:
    if (folder / "config.json").exists() or is_export(folder):
        return [folder]
    found = (*folder.glob("*/config.json"), *folder.glob(f"*/{EXPORT_FILE}"))
    return sorted({file.parent for file in found})


def read_records(paths: Sequence[Path]) -> tuple[list[Record], dict[Path, str]]:
    """The runs that can be read, and why each of the others cannot."""
    records, faults = [], {}
    for path in paths:
        try:
            records.append(_read_record(path))
        except UserError as error:
            faults[path] = str(error).replace("\n", " ")
    if not records:
        raise UserError(faults[paths[0]])
    return records, faults


def _read_record(path: Path) -> Record:
    if is_export(path):
        raise UserError(
            f"{path} is an export, which has no seed or curves to report. "
            "Give --runs the run that it came from."
        )
    run = open_run(path)
    progress, steps = run.progress(), run.config.steps
    lines, whole = read_metrics(path, progress)
    with files.reading(metrics_path(path)):
        reached = progress.played if whole else max(map(played, lines), default=0)
        curves = {name: curve(lines, name, steps, reached) for name in METRICS}
    record = Record(
        path=path,
        config=run.config,
        played=progress.played,
        step=progress.step,
        idle=progress.idle,
        score=None,
        curves=curves,
        recordings=_recordings(run) if not run.config.plays else "",
        audits=[
            _read_audit(file, shadow)
            for (_, shadow), folder in IN_A_RUN.items()
            if (file := path / folder / "audit.json").exists()
        ],
    )
    evaluation = load_evaluation(run) if record.finished else None
    return dataclasses.replace(record, score=evaluation.mean if evaluation else None)


def _recordings(run: Run) -> str:
    """A run that was shared without its data has only the name."""
    name, ledger = Path(run.config.data).name, run.path / "replay" / "episodes.json"
    if not ledger.exists():
        return name
    with files.reading(ledger):
        digests = "".join(migrations.read(ledger, migrations.EPISODES)["fingerprint"])
    return f"{name}@{zlib.crc32(digests.encode()):08x}"


def _read_audit(path: Path, shadow: bool) -> Audit:
    with files.reading(path, "Run `wmaudit mia` to write it again."):
        stored = json.loads(path.read_bytes())
        rows = {row["horizon"]: row for row in stored["paper_table"]}
        table_one = None
        if rows:
            table_one = TableOne(
                reconstruction_auc=rows[45]["reconstruction_auc"],
                reconstruction_cohens_d=rows[30]["reconstruction_cohens_d"],
                loss_auc=rows[45]["loss_auc"],
                loss_tpr_at_1pct_fpr=rows[45]["loss_tpr_at_1pct_fpr"],
                divergence_min_ks_p=rows[45]["divergence_min_ks_p"],
            )
        aucs = {
            attack: (figures["auc"], figures["auc_interval"])
            for attack, figures in stored["attacks"].items()
        }
        return Audit(
            subject=stored["subject"],
            step=stored_step(stored),
            protocol=stored["protocol"],
            shadow=shadow,
            verdict=stored["verdict"],
            p_value=stored["p_value"],
            aucs=aucs,
            table_one=table_one,
            groups=(stored.get("groups") or {}).get("verdict"),
        )
