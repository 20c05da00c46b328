"""One audit, from a model and a sample to its result."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from wmaudit.audit import notes
from wmaudit.audit.attacks import scoring
from wmaudit.audit.attacks.base import Attack, Examples, Task
from wmaudit.audit.attacks.builtin import (
    ATTACKS,
    BUILT_IN,
    DIVERGENCE,
    LATENT,
    RECONSTRUCTION,
    resolve,
)
from wmaudit.audit.attacks.columns import EACH_STEP, PREDICTION, Column
from wmaudit.audit.attacks.divergence.attack import columns as divergence_columns
from wmaudit.audit.attacks.pixel_errors import ENCODE_DECODE
from wmaudit.audit.attacks.sharing import score_on
from wmaudit.audit.attacks.sizes import MOST_IN_A_BATCH, Sizes, default_sizes
from wmaudit.audit.calibration.builtin import CALIBRATIONS
from wmaudit.audit.inference import paper, subgroups, verdict
from wmaudit.audit.inference.figures import figures
from wmaudit.audit.inference.judgement import Findings, judge
from wmaudit.audit.inference.measurement import Measurements, measure
from wmaudit.audit.inference.units import Units
from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import (
    AuditResult,
    Calibrated,
    Controls,
    Groups,
    PaperRow,
    PowerControl,
    PredictionError,
    Score,
    Verdict,
    WindowInfo,
)
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.world_model import WorldModel
from wmaudit.stats.auc import POWER

# Where a leak lives, and the score that isolates each place.
_BREAKDOWN = {"decoder": ENCODE_DECODE, "dynamics": LATENT, "rollout": RECONSTRUCTION}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    attacks: Sequence[str | Attack] = ATTACKS
    seed: int = 0
    # Models that never saw the sample, by name. Each is loaded only when it is needed.
    references: Mapping[str, Callable[[], WorldModel]] = dataclasses.field(
        default_factory=dict
    )
    sizes: Sizes | None = None  # By default, those that suit the device and the frames.
    batch_size: int | None = None  # Windows in one call of the model, in their place.
    progress: Reporter = silent
    mesh: Mesh | None = None  # Devices to share the windows among.

    def __post_init__(self) -> None:
        resolve(self.attacks)
        if self.batch_size is not None and not 1 <= self.batch_size <= MOST_IN_A_BATCH:
            raise UserError(
                f"The batch size is {self.batch_size}. Use 1 to {MOST_IN_A_BATCH}."
            )
        if self.seed < 0:
            raise UserError(f"The seed is {self.seed}. Use 0 or more.")


def audit(
    model: WorldModel, sample: Sample, subject: str, options: Options
) -> AuditResult:
    checked, seed = CheckedModel(model), options.seed
    infos = tuple(window.info for window in sample.windows)
    sizes = options.sizes or default_sizes(
        sample.frame_shape, options.batch_size, sample.span
    )
    wanted = resolve(options.attacks)
    chosen, others, skipped = scoring.plan(checked, wanted)

    task = Task(checked, sample, seed, sizes, options.progress)
    raw, evidence = score_on(options.mesh, task, [*chosen, *others])
    references = []
    for load in options.references.values():
        other = CheckedModel(load())
        shared = [a for a in chosen if not (a.searches or scoring.lacks(other, a))]
        references.append(score_on(options.mesh, task._replace(model=other), shared)[0])
    measured = measure(task, chosen, raw, references, evidence)
    findings = judge(sample, measured, seed)
    judged, units, values = findings.main, findings.main.units, findings.scores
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
        for column, each in (raw | values).items()
        if column.horizon != EACH_STEP
    }
    headlines = {attack.name: scores[Column(attack.name)] for attack in chosen}
    shown = [
        attack.examples(task, values, evidence[attack.name], findings.recited)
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
        groups=_groups(findings, task),
        why_no_groups=None if findings.groups else sample.why_no_groups,
        summary=verdict.summary(judged, sample, headlines),
        caveats=verdict.caveats(judged, sample.as_paper, checks.duplicates),
        remarks=(
            *sample.notes,
            *notes.from_model(checked.notes, (c.place.source for c in sample.bank)),
        ),
        attacks=headlines,
        skipped=skipped,
        descriptions={
            a.name: a.description for a in (*BUILT_IN.values(), *wanted, *chosen)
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
        canaries=subgroups.canaries(values, infos, seed),
        ages=subgroups.by_age(values, infos, seed),
        paper_table=paper_table,
        examples=examples.typical,
        most_exposed=examples.most_exposed,
        matches=examples.matches,
    )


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


def _groups(findings: Findings, task: Task) -> Groups | None:
    if (judged := findings.groups) is None:
        return None
    units, test = judged.units, judged.test
    return Groups(
        verdict=judged.verdict,
        p_value=test.p_value,
        summary=verdict.group_summary(judged, task.sample),
        known=units.members,
        strangers=units.non_members,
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
