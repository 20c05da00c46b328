"""The tables that account for every run folder in a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wmaudit.report.runs.records import Record
from wmaudit.report.runs.variants import Variant
from wmaudit.report.tables import Number, Table


def runs(variants: Sequence[Variant]) -> Table:
    table = Table(
        header=[
            *("Folder", "Agent", source_title(variants), "Seed"),
            *("Steps played" if _any_play(variants) else "Steps", "Score"),
        ],
        rows=[
            [
                *(str(run.path), variant.name, run.config.game),
                *(Number(run.config.seed, "d"), Number(run.played, ",")),
                Number(run.score, ",.1f"),
            ]
            for variant in variants
            for run in variant.records
        ],
    )
    return table if _any_play(variants) else table.without("Score")


def source_title(variants: Sequence[Variant]) -> str:
    return "Game" if _any_play(variants) else "Recordings"


def _any_play(variants: Sequence[Variant]) -> bool:
    return any(variant.config.plays for variant in variants)


def left_out(variants: Sequence[Variant], faults: Mapping[Path, str]) -> Table:
    reasons = {
        run.path: _why_no_score(run)
        for variant in variants
        for run in variant.records
        if run.score is None
    }
    return Table(
        header=["Left out of the scores", "Why"],
        rows=[[str(path), why] for path, why in sorted({**reasons, **faults}.items())],
    )


def _why_no_score(run: Record) -> str:
    if run.finished:
        return "It has no evaluation. Run `wmaudit evaluate`."
    return (
        f"It is unfinished, at step {run.played + run.idle:,} of "
        f"{run.config.steps + run.config.idle_steps:,}."
    )
