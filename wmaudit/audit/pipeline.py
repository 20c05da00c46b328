"""One audit, from a model and a sample to its result."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from wmaudit.audit import (
    attacks,
    calibration,
    divergence,
    exhibits,
    notes,
    paper,
    scoring,
    sharing,
    statistics,
    subgroups,
    verdict,
)
from wmaudit.audit.checked import CheckedModel
from wmaudit.audit.columns import PREDICTION, Column
from wmaudit.audit.judgement import Findings, judge
from wmaudit.audit.measurement import Measurements, measure
from wmaudit.audit.progress import Progress, silent
from wmaudit.audit.result import (
    ATTACKS,
    AuditResult,
    Calibration,
    Controls,
    Groups,
    PaperRow,
    PowerControl,
    Prediction,
    Score,
    Verdict,
    WindowInfo,
)
from wmaudit.audit.samples import Sample
from wmaudit.audit.sizes import MOST_IN_A_BATCH, Sizes, default_sizes
from wmaudit.audit.units import Units
from wmaudit.errors import UserError
from wmaudit.models.interface import WorldModel

# Where a leak lives, and the score that isolates each place.
_BREAKDOWN = {
    "decoder": "encode_decode",
    "dynamics": "latent",
    "rollout": "reconstruction",
}
# A divergence search for each reference would cost more than the rest of the audit.
_REFERENCED = set(ATTACKS) - {"divergence"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    attacks: Sequence[str] = ATTACKS
    seed: int = 0
    # Models that never saw the sample, by name. Each is loaded only when it is needed.
    references: Mapping[str, Callable[[], WorldModel]] = dataclasses.field(
        default_factory=dict
    )
    sizes: Sizes | None = None  # By default, those that suit the device and the frames.
    batch_size: int | None = None  # Windows in one call of the model, in their place.
    progress: Progress = silent
    mesh: Mesh | None = None  # Devices to share the windows among.

    def __post_init__(self) -> None:
        if not self.attacks or not set(self.attacks) <= set(ATTACKS):
            raise UserError(
                f"Cannot run the attacks {self.attacks!r}. "
                f"Give a list of one or more of {', '.join(ATTACKS)}."
            )
        if self.batch_size is not None and not 1 <= self.batch_size <= MOST_IN_A_BATCH:
            raise UserError(
                f"The batch size is {self.batch_size}. Use 1 to {MOST_IN_A_BATCH}."
            )
        if self.seed < 0:
            raise UserError(f"The seed is {self.seed}. Use 0 or more.")


def audit(
    model: WorldModel, sample: Sample, subject: str, options: Options
) -> AuditResult:
    model = checked = CheckedModel(model)
    seed, windows = options.seed, sample.windows
    infos = tuple(window.info for window in windows)
    sizes = options.sizes or default_sizes(sample.frame_shape, options.batch_size)
    chosen, skipped = scoring.plan(model, options.attacks)

    score = functools.partial(
        sharing.score_on,
        options.mesh,
        seed=seed,
        sizes=sizes,
        progress=options.progress,
    )
    raw, found = score(model, sample, chosen)
    references = []
    for load in options.references.values():
        other = CheckedModel(load())
        shared = [a for a in chosen if a in _REFERENCED and attacks.available(other, a)]
        references.append(score(other, sample, shared)[0])
    measured = measure(
        model, sample, raw, references, seed=seed, batch_size=sizes.batch
    )
    findings = judge(sample, measured, seed)
    judged, units, values = findings.main, findings.main.units, findings.scores
    cleared = judged.verdict is Verdict.NO_LEAK_FOUND
    checks = Controls(
        blind=judged.blind,
        duplicates=measured.duplicates.control,
        power=PowerControl(
            detectable_auc=judged.test.detectable_auc if cleared else None,
            power=statistics.POWER,
        ),
    )
    scores = {
        column: _describe(column, each, units, judged.test.adjusted.get(column), seed)
        for column, each in values.items()
    }
    headlines = {a: scores[Column(a)] for a in ATTACKS if Column(a) in scores}
    examples, exposed = exhibits.filmstrips(
        model, windows, values, findings.recited, seed, sizes.batch
    )
    matches = (
        exhibits.matches(model, windows, found, seed, sizes.batch) if found else ()
    )
    paper_table: tuple[PaperRow, ...] = ()
    if sample.protocol == "paper":
        one_sided = divergence.columns([found[0].distance]) if found else {}
        paper_table = paper.table(raw | one_sided, np.array([i.member for i in infos]))
    return AuditResult(
        subject=subject,
        protocol=sample.protocol,
        seed=seed,
        unit=sample.unit,
        member_units=units.members,
        non_member_units=units.non_members,
        coverage=sample.coverage(only_searched=list(headlines) == ["divergence"]),
        verdict=judged.verdict,
        p_value=judged.test.p_value,
        tests=judged.test.families,
        doubts=judged.doubts,
        recited=tuple(itertools.compress(infos, findings.recited)),
        prediction=_prediction(measured, infos),
        groups=_groups(findings, seed),
        why_no_groups=None if findings.groups else sample.why_no_groups,
        summary=verdict.summary(judged, sample.unit, headlines),
        caveats=verdict.caveats(judged, sample.protocol, checks.duplicates),
        remarks=(
            *sample.notes,
            *notes.from_model(checked.notes, (c.place.source for c in sample.bank)),
        ),
        attacks=headlines,
        skipped=skipped,
        windows=infos,
        scores=tuple(scores.values()),
        controls=checks,
        calibrations=_calibrations(scores, tuple(options.references)),
        breakdown={
            place: scores[Column(attack)]
            for place, attack in _BREAKDOWN.items()
            if Column(attack) in scores
        },
        canaries=subgroups.canaries(values, infos, seed),
        ages=subgroups.by_age(values, infos, seed),
        paper_table=paper_table,
        examples=examples,
        most_exposed=exposed,
        matches=tuple(matches),
    )


def _prediction(
    measured: Measurements, windows: Sequence[WindowInfo]
) -> Prediction | None:
    unseen = np.array([not (window.member or window.canary) for window in windows])
    if not unseen.any():
        return None
    baseline = measured.features.described.rollout_baseline
    return Prediction(
        error=float(measured.steps[PREDICTION][unseen].mean()),
        repeat_last_frame=float(baseline[unseen].mean()),
    )


def _groups(findings: Findings, seed: int) -> Groups | None:
    if (judged := findings.groups) is None:
        return None
    units, test = judged.units, judged.test
    return Groups(
        verdict=judged.verdict,
        p_value=test.p_value,
        summary=verdict.group_summary(judged),
        known=units.members,
        strangers=units.non_members,
        attacks=subgroups.headlines(findings.scores, units, seed, test.adjusted),
    )


def _describe(
    column: Column, values: NDArray, units: Units, p_value: float | None, seed: int
) -> Score:
    members, non_members = units.sides(values)
    return Score(
        name=column.name,
        **column._asdict(),
        values=values,
        members=members,
        non_members=non_members,
        figures=statistics.figures(members, non_members, seed, p_value),
    )


def _calibrations(
    scores: Mapping[Column, Score], references: tuple[str, ...]
) -> tuple[Calibration, ...]:
    found = (
        Calibration(
            method=method,
            description=description,
            references=() if method == "blind" else references,
            attacks={s.attack: s for s in scores.values() if s.calibration == method},
        )
        for method, description in calibration.DESCRIPTIONS.items()
    )
    return tuple(each for each in found if each.attacks)
