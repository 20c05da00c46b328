"""One audit, from a model and a sample to its result."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import notes
from wmaudit.audit.attacks.base import Examples, Task
from wmaudit.audit.attacks.builtin import (
    BUILT_IN,
    DIVERGENCE,
    LATENT,
    RECONSTRUCTION,
    resolve,
)
from wmaudit.audit.attacks.columns import BEST, EACH_STEP, PREDICTION, Column
from wmaudit.audit.attacks.divergence.attack import columns as divergence_columns
from wmaudit.audit.attacks.pixel_errors import ENCODE_DECODE
from wmaudit.audit.calibration.builtin import CALIBRATIONS
from wmaudit.audit.examination import Options, examine
from wmaudit.audit.extraction.pipeline import extract
from wmaudit.audit.inference import exposure, paper, privacy, subgroups, verdict
from wmaudit.audit.inference.figures import figures
from wmaudit.audit.inference.judgement import Findings, enough, judge
from wmaudit.audit.inference.measurement import Measurements
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import (
    AuditResult,
    Calibrated,
    Controls,
    Extraction,
    Groups,
    PaperRow,
    PowerControl,
    PredictionError,
    Score,
    Verdict,
    WindowInfo,
)
from wmaudit.core.world_model import WorldModel
from wmaudit.stats.auc import POWER, auc
from wmaudit.stats.estimates import LEVEL

# Where a leak lives, and the score that isolates each place.
_BREAKDOWN = {"decoder": ENCODE_DECODE, "dynamics": LATENT, "rollout": RECONSTRUCTION}


def audit(
    model: WorldModel, sample: Sample, subject: str, options: Options
) -> AuditResult:
    task, (chosen, _, skipped), raw, evidence, measured = examine(
        model, sample, options
    )
    infos, seed = tuple(window.info for window in sample.windows), options.seed
    extraction = scenes = None
    if RECONSTRUCTION in chosen:
        if (tested := Units.tested(infos)).fewest:
            extraction = extract(task, tested)
        if enough(groups := Units.of_groups(infos), "group"):
            scenes = extract(task, groups)
    extracted = (bool(each and each.found) for each in (extraction, scenes))
    findings = judge(sample, measured, seed, *extracted)
    judged, units, values = findings.main, findings.main.units, findings.scores
    best = findings.best.values
    telling = -best if _is_reversed(findings) else best
    exposed = exposure.ranked(sample, telling, findings.recited)
    cleared = judged.verdict is Verdict.NO_LEAK_FOUND
    checks = Controls(
        blind=judged.blind,
        duplicates=measured.duplicates.control,
        power=PowerControl(
            detectable_auc=judged.test.detectable_auc if cleared else None,
            power=POWER,
        ),
    )
    scores = {
        column: _describe(column, each, units, judged.test.adjusted.get(column), task)
        for column, each in (raw | values | {BEST: best}).items()
        if column.horizon != EACH_STEP
    }
    headlines = {attack.name: scores[Column(attack.name)] for attack in chosen}
    shown = [
        attack.examples(task, values, evidence[attack.name], list(exposed))
        for attack in chosen
        if attack.examples
    ]
    examples = Examples(*(sum(each, ()) for each in zip(*shown, strict=True)))
    paper_table: tuple[PaperRow, ...] = ()
    if sample.as_paper:
        found = evidence.get(DIVERGENCE.name)
        one_sided = (
            divergence_columns(found["distance"][:, 0], sample.span) if found else {}
        )
        paper_table = paper.table(raw | one_sided, np.array([i.member for i in infos]))
    return AuditResult(
        subject=subject,
        protocol=sample.protocol,
        seed=seed,
        unit=sample.unit,
        member_units=units.members,
        non_member_units=units.non_members,
        coverage=sample.coverage(only_searched=all(each.searches for each in chosen)),
        span=sample.span,
        cameras=sample.cameras,
        episodes=sample.episodes,
        verdict=judged.verdict,
        p_value=judged.test.p_value,
        tests=judged.test.families,
        doubts=judged.doubts,
        recited=tuple(itertools.compress(infos, findings.recited)),
        prediction=_prediction(measured, infos),
        groups=_groups(findings, task, scenes),
        why_no_groups=None if findings.groups else sample.why_no_groups,
        summary=verdict.summary(judged, sample, headlines),
        caveats=verdict.caveats(judged, sample.as_paper, checks.duplicates),
        remarks=(
            *sample.notes,
            *notes.from_model(task.model.notes, (c.place.source for c in sample.bank)),
        ),
        attacks=headlines,
        best=scores[BEST],
        best_parts=findings.best.parts,
        decided_by=_deciding(scores) if judged.verdict is Verdict.LEAK else None,
        exposure=tuple(exposed.values()),
        extraction=extraction,
        epsilon=privacy.lower_bound(sample, telling, seed)
        if judged.verdict is not Verdict.CONFOUNDED
        else None,
        skipped=skipped,
        descriptions={
            a.name: a.description
            for a in (*BUILT_IN.values(), *resolve(options.attacks), *chosen)
        },
        windows=infos,
        scores=tuple(scores.values()),
        controls=checks,
        calibrations=_calibrations(scores, tuple(options.references)),
        breakdown={
            place: scores[Column(attack.name)]
            for place, attack in _BREAKDOWN.items()
            if Column(attack.name) in scores
        },
        canaries=subgroups.canaries({BEST: best} | values, infos, seed),
        ages=subgroups.by_age(values, infos, seed),
        paper_table=paper_table,
        examples=examples.typical,
        most_exposed=examples.most_exposed,
        matches=examples.matches,
    )


def _is_reversed(findings: Findings) -> bool:
    """Whether `best` gives members away by being higher."""
    test, units = findings.main.test, findings.main.units
    found = (test.families.higher or 1) < LEVEL and test.adjusted[BEST] < LEVEL
    return found and bool(auc(*units.sides(findings.best.values)) < 0.5)


def _deciding(scores: Mapping[Column, Score]) -> Score | None:
    """Of those with the least p-value, `best`, or else the farthest from chance."""

    def order(column: Column) -> tuple[float, bool, float]:
        found = scores[column].figures
        return found.p_value or 1, column != BEST, -abs((found.auc or 0) - 0.5)

    first = min(scores, key=order)
    return scores[first] if order(first)[0] < LEVEL else None


def _prediction(
    measured: Measurements, windows: Sequence[WindowInfo]
) -> PredictionError | None:
    unseen = np.array([not (window.member or window.canary) for window in windows])
    if not unseen.any() or PREDICTION not in measured.steps:
        return None
    baseline = measured.features.described.rollout_baseline
    return PredictionError(
        error=float(measured.steps[PREDICTION][unseen].mean()),
        repeat_last_frame=float(baseline[unseen].mean()),
        embedding_spread=measured.embedding_spread,
    )


def _groups(findings: Findings, task: Task, scenes: Extraction | None) -> Groups | None:
    if (judged := findings.groups) is None:
        return None
    units, test = judged.units, judged.test
    return Groups(
        verdict=judged.verdict,
        p_value=test.p_value,
        summary=verdict.group_summary(judged, task.sample),
        known=units.members,
        strangers=units.non_members,
        extraction=scenes,
        attacks=subgroups.headline_figures(
            findings.scores, units, task.seed, test.adjusted
        ),
    )


def _describe(
    column: Column, values: NDArray, units: Units, p_value: float | None, task: Task
) -> Score:
    (members, non_members), span = units.sides(values), task.sample.span
    return Score(
        name=column.name(span),
        **column._replace(horizon=column.steps(span))._asdict(),
        values=values,
        members=members,
        non_members=non_members,
        figures=figures(members, non_members, task.seed, p_value),
    )


def _calibrations(
    scores: Mapping[Column, Score], references: tuple[str, ...]
) -> tuple[Calibrated, ...]:
    found = (
        Calibrated(
            method=each.name,
            title=each.title,
            description=each.description,
            references=references if each.uses_references else (),
            attacks={
                s.attack: s for s in scores.values() if s.calibration == each.name
            },
        )
        for each in CALIBRATIONS
    )
    return tuple(each for each in found if each.attacks)
