"""Groups runs by what differs in their configs, and picks which groups to compare."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.report.runs import published
from wmaudit.report.runs.records import Record
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import defaults_of, differences, spell

PRIOR = "linear_prior."

Changes = tuple[tuple[str, Value], ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Variant:
    """Runs that differ in game and seed alone."""

    changes: Changes
    records: Sequence[Record]

    @property
    def config(self) -> RunConfig:
        return self.records[0].config

    @property
    def name(self) -> str:
        """Such as `LP-dreamer window=4` or `dreamer preset=smoke holdout=0.4`."""
        rest = [
            spell(name.removeprefix(PRIOR), value)
            for name, value in self.changes
            if name not in ("agent", "lp")
        ]
        return " ".join(
            [f"{'LP-' if self.config.lp else ''}{self.config.agent}", *rest]
        )

    @property
    def budget(self) -> tuple[str, int]:
        return self.config.preset, self.config.steps

    @property
    def full_length(self) -> bool:
        return self.budget == ("full", published.STEPS) and not self.config.size

    @property
    def ablated(self) -> list[str]:
        return [name for name, _ in self.changes if name.startswith(PRIOR)]

    @property
    def family(self) -> Changes:
        """What it changes outside the Linear Prior."""
        return tuple(c for c in self.changes if c[0] not in ("lp", *self.ablated))

    def runs_of(self, game: str) -> list[Record]:
        return [record for record in self.records if record.config.game == game]

    def returns(self) -> dict[str, list[float]]:
        """Each seed's score, for every game that has any."""
        returns = defaultdict(list)
        for record in self.records:
            if record.score is not None:
                returns[record.config.game].append(record.score)
        return dict(returns)


def changes(record: Record) -> Changes:
    """The agent, and each way in which a run departs from its published training."""
    config = record.config
    preset = defaults_of(config)
    base = preset.updated({"preset": "full", "holdout": 0.0, "lp": False})
    found = {"agent": config.agent, **differences(config, base)}
    if record.recordings:
        found["data"] = record.recordings
    if config.steps != preset.steps:
        found["steps"] = config.steps
    return tuple(
        (name, value)
        for name, value in found.items()
        if name not in ("seed", "log_every")
        and (config.lp or not name.startswith(PRIOR))
    )


def group(records: Sequence[Record]) -> tuple[list[Variant], dict[Path, str]]:
    """The variants, plainest first, and the runs left out for repeating another.

    A copy of a run is not one more seed: counting it would narrow every interval.
    """
    groups: dict[Changes, dict[tuple[str, int], Record]] = defaultdict(dict)
    repeats = {}
    for record in sorted(records, key=lambda r: (r.score is None, -r.played)):
        config = record.config
        first = groups[changes(record)].setdefault((config.game, config.seed), record)
        if first is not record:
            repeats[record.path] = f"It has the settings and the seed of {first.path}."
    variants = [
        Variant(key, [runs[run] for run in sorted(runs)])
        for key, runs in groups.items()
    ]
    variants.sort(
        key=lambda v: (not v.full_length, v.family, len(v.changes), v.changes)
    )
    return variants, repeats


def variant_of(variants: Sequence[Variant], run: Path) -> Variant:
    for variant in variants:
        if any(record.path.resolve() == run.resolve() for record in variant.records):
            return variant
    raise UserError(f"{run} is not among the runs reported. Name one of their folders.")


def pairs(
    variants: Sequence[Variant], baseline: Variant | None
) -> list[tuple[Variant, Variant]]:
    """Each variant with `baseline`, or else with the plainer one most like it."""
    if baseline:
        return [(variant, baseline) for variant in variants if variant is not baseline]
    found = []
    for index, variant in enumerate(variants):
        distances = {
            other: len(dict(set(variant.changes) ^ set(other.changes)))
            for other in variants[:index]
            if other.budget == variant.budget
        }
        if distances:
            found.append((variant, min(distances, key=distances.__getitem__)))
    return found


def ablations(variants: Sequence[Variant]) -> list[tuple[str, list[Variant]]]:
    """Each setting of the prior that was varied, with the variants to draw for it."""
    varied = dict.fromkeys((v.family, name) for v in variants for name in v.ablated)
    return [
        (
            name,
            [
                variant
                for variant in variants
                if variant.family == family
                and (name in variant.ablated or not variant.ablated)
            ],
        )
        for family, name in varied
    ]
