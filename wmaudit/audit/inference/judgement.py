"""From a sample and what was measured on it to the verdicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.columns import BEST, Column, Columns, headlines
from wmaudit.audit.calibration.base import Given
from wmaudit.audit.calibration.builtin import calibrate
from wmaudit.audit.calibration.combined import Combined, combine
from wmaudit.audit.inference import controls, recitals
from wmaudit.audit.inference.features import GROUP_SIZE, Features
from wmaudit.audit.inference.measurement import Measurements
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import (
    MIN_ARRANGEMENTS,
    MIN_GROUPS_A_SIDE,
    BlindControl,
    Doubt,
    PValues,
    Verdict,
)
from wmaudit.data.ledger import MIN_UNITS
from wmaudit.stats import permutation
from wmaudit.stats.auc import detectable_auc
from wmaudit.stats.estimates import LEVEL

_FEWEST_CHANGING = 0.1  # The share of windows in which something must move.
_MOST_REPEATED = 0.9  # The share of non-member units that may be training data.


class Test(NamedTuple):
    families: PValues
    adjusted: dict[Column, float]  # The least of each score's p-values.
    detectable_auc: float | None

    @property
    def p_value(self) -> float | None:
        return min((p for p in self.families if p is not None), default=None)


class Tail(NamedTuple):
    """What a few very low windows would show in."""

    columns: list[Column]
    closeness: NDArray  # [W]: to a recital.


class Judgement(NamedTuple):
    verdict: Verdict
    doubts: tuple[Doubt, ...]  # What stands in the way of clearing the model.
    units: Units
    test: Test
    blind: BlindControl


class Findings(NamedTuple):
    scores: Columns  # Raw and calibrated.
    best: Combined
    recited: NDArray[np.bool_]  # [W]
    main: Judgement
    groups: Judgement | None


def given_of(measured: Measurements, units: NDArray[np.integer], seed: int) -> Given:
    return Given(
        {column: measured.raw[column] for column in headlines(measured.raw)},
        [attack.name for attack in measured.attacks if attack.searches],
        measured.references,
        measured.features.table,
        units,
        seed,
    )


def doubts_of(measured: Measurements) -> dict[Doubt, bool]:
    """Those about the model and the frames, whichever side they are on."""
    still = bool(measured.features.described.changes.mean() < _FEWEST_CHANGING)
    collapsed = measured.collapsed and not still
    return {
        Doubt.STILL_FRAMES: still,
        Doubt.IGNORES_INPUT: measured.ignores_input and not (still or collapsed),
        Doubt.COLLAPSED: collapsed,
    }


def judge(
    sample: Sample,
    measured: Measurements,
    seed: int,
    extracted: bool = False,
    scenes: bool = False,
) -> Findings:
    """The last two say whether extraction was found, for the units and for the groups."""
    infos, features = [window.info for window in sample.windows], measured.features
    ids = np.array([info.unit for info in infos])
    given = given_of(measured, ids, seed)
    raw, searching = given.headlines, given.searching
    best = combine(given, measured.others)
    scores = measured.raw | calibrate(given)
    member, canary = np.array([(info.member, info.canary) for info in infos]).T
    repeated = measured.duplicates.repeated
    unseen = ~(member | canary | repeated)
    recited = recitals.recited(
        measured.steps, features.described, ids, member & ~canary, unseen
    )

    def judged(
        units: Units, unit: str, test: Test, features: Features, more: dict[Doubt, bool]
    ) -> Judgement:
        blind = controls.blind(features, units, not sample.by_coin, seed)
        wholly_repeated = units.sides(repeated.astype(float))[1] == 1
        doubted = {
            **doubts_of(measured),
            **more,
            Doubt.SEEN: wholly_repeated.sum() > _MOST_REPEATED * units.non_members,
        }
        doubts = tuple(doubt for doubt, holds in doubted.items() if holds)
        return Judgement(
            decide(units, unit, blind, test, doubts), doubts, units, test, blind
        )

    units, groups = Units.tested(infos), Units.of_groups(infos)
    test = in_joint_test(scores | {BEST: best.values}, units, seed, tail_of(measured))
    signs = {Doubt.RECITAL: bool(recited.any()), Doubt.EXTRACTED: extracted}
    main = judged(units, sample.unit, test, features, signs)
    if not enough(groups, "group"):
        return Findings(scores, best, recited, main, None)
    # So few groups can bear few tests, and calibration would explain a group away.
    if not sample.by_coin:
        # Only known groups have members, which makes them larger in the bank.
        raw = {c: x for c, x in raw.items() if c.attack not in searching}
        causes = {name: x for name, x in features.causes.items() if name != GROUP_SIZE}
        features = features._replace(causes=causes)
    if not raw:
        return Findings(scores, best, recited, main, None)
    test = in_joint_test(raw, groups, seed)
    return Findings(
        scores,
        best,
        recited,
        main,
        judged(groups, "group", test, features, {Doubt.EXTRACTED: scenes}),
    )


def tail_of(measured: Measurements) -> Tail:
    columns = [Column(each.name) for each in measured.attacks if not each.searches]
    return Tail(
        columns, recitals.closeness(measured.steps, measured.features.described)
    )


def decide(
    units: Units, unit: str, blind: BlindControl, test: Test, doubts: Sequence[Doubt]
) -> Verdict:
    if Doubt.COLLAPSED in doubts:  # What is left of its errors is rounding.
        return Verdict.INCONCLUSIVE
    if not enough(units, unit) or test.p_value is None:
        # More frames that never change would be no help.
        still = Doubt.STILL_FRAMES in doubts
        return Verdict.INCONCLUSIVE if still else Verdict.TOO_LITTLE_DATA
    if blind.decides and blind.p_value is not None and blind.p_value < LEVEL:
        return Verdict.CONFOUNDED
    if test.p_value < LEVEL:
        return Verdict.LEAK
    if doubts:
        return Verdict.INCONCLUSIVE
    if test.detectable_auc is None:
        return Verdict.TOO_LITTLE_DATA
    return Verdict.NO_LEAK_FOUND


def enough(units: Units, unit: str) -> bool:
    """A group's score rests on several episodes, so fewer groups will do."""
    fewest = MIN_GROUPS_A_SIDE if unit == "group" else MIN_UNITS
    return units.fewest >= fewest and units.labels.arrangements >= MIN_ARRANGEMENTS


def in_joint_test(
    scores: Columns, units: Units, seed: int, tail: Tail | None = None
) -> Test:
    if not units.fewest:
        return Test(PValues(), {}, None)
    tested = list(scores)
    means = units.means(np.stack([scores[column] for column in tested], axis=1))
    tailed: list[Column] = []
    extremes = []
    if tail:
        tailed, closeness = tail
        extremes = [*(units.lowest(scores[c]) for c in tailed), units.minima(closeness)]
    table = np.reshape(extremes, (len(extremes), len(means))).T
    found = permutation.joint_test(means, table, units.labels, seed)
    either = np.minimum(found.lower, found.higher).tolist()
    adjusted = dict(zip(tested, either, strict=True))
    for column, p_value in zip(tailed, found.tail.tolist(), strict=False):
        adjusted[column] = min(adjusted[column], p_value)
    families = PValues(*(min(each.tolist(), default=None) for each in found[:3]))
    left = units.labels.efficiency
    detectable = detectable_auc(
        left * units.members, left * units.non_members, found.critical
    )
    return Test(families, adjusted, detectable)
