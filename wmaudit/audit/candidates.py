"""Whether a model was trained on disputed episodes, each alone and all as a set."""

import collections
import dataclasses
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import notes
from wmaudit.audit.calibration.combined import combine
from wmaudit.audit.examination import Options, examine
from wmaudit.audit.inference import controls, recitals
from wmaudit.audit.inference.judgement import doubts_of, given_of
from wmaudit.audit.inference.measurement import Measurements
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.disputed import Disputed
from wmaudit.audit.result import BlindControl, Doubt, Remarked, Verdict
from wmaudit.core.errors import UserError
from wmaudit.core.world_model import WorldModel
from wmaudit.stats.estimates import LEVEL
from wmaudit.stats.permutation import low_or_tail_test, rank_sum_test
from wmaudit.stats.separation import rank_p_values

_REVERSED_LEVEL = 0.01


class Candidate(NamedTuple):
    source: str
    # Its rank among the non-members. Both are None if it is too short for a window.
    p_value: float | None
    score: float | None
    recited: bool = False  # Whether the model gives some of it back almost exactly.


@dataclasses.dataclass(frozen=True, kw_only=True)
class CandidatesResult(Remarked):
    verdict: Verdict  # `leak` if the model was trained on some of the set.
    p_value: float | None  # Of the set.
    candidates: tuple[Candidate, ...]  # The least p first.
    non_members: int
    blind: BlindControl
    doubts: tuple[Doubt, ...]
    best_parts: tuple[str, ...]
    folder: Path | None = None


def weigh(
    model: WorldModel, disputed: Disputed, subject: str, options: Options
) -> CandidatesResult:
    """Nothing that makes a score knows which side an episode is on."""
    sample, seed = disputed.sample, options.seed
    infos = [window.info for window in sample.windows]
    for side, member in (("candidate", True), ("non-member", False)):
        if not any(info.member == member for info in infos):
            raise UserError(
                f"No {side} holds {sample.span.reach} frames. Give a shorter --horizon."
            )
    task, *_, measured = examine(model, sample, options)
    best = combine(given_of(measured, disputed.episodes, seed), measured.others)
    scores = collections.defaultdict(list)
    unseen = {}  # One source for each distinct non-member.
    for info, number, value in zip(infos, disputed.episodes, best.values, strict=True):
        if not np.isnan(value):
            scores[info.place.source].append(value)
        if not info.member:
            unseen[number] = info.place.source
    non_members = [np.array(scores[source]) for source in unseen.values()]
    recited = _recited(disputed, measured)
    rows = [
        _candidate(source, np.array(scores[source]), non_members, seed)._replace(
            recited=source in recited
        )
        for source in disputed.sources
    ]
    units, p_value = Units.tested(infos), None
    doubted = doubts_of(measured) | {Doubt.RECITAL: bool(recited)}
    if units.fewest:
        means = units.means(best.values)
        p_value = low_or_tail_test(means, units.labels, seed)
        (higher,) = rank_sum_test(-means[:, None], units.labels, seed)
        doubted[Doubt.REVERSED] = higher < _REVERSED_LEVEL <= p_value
    blind = controls.blind(measured.features, units, True, seed)
    doubts = tuple(doubt for doubt, holds in doubted.items() if holds)
    return CandidatesResult(
        subject=subject,
        remarks=(*sample.notes, *notes.from_model(task.model.notes, disputed.sources)),
        verdict=_decide(units, len(non_members), p_value, blind, doubts),
        p_value=p_value,
        candidates=tuple(sorted(rows, key=lambda r: (r.p_value or 2, r.score or 0))),
        non_members=len(non_members),
        blind=blind,
        doubts=doubts,
        best_parts=best.parts,
    )


def _recited(disputed: Disputed, measured: Measurements) -> set[str]:
    """So few may be recited that no test of the set could show it."""
    infos, episodes = [each.info for each in disputed.sample.windows], disputed.episodes
    unseen = np.array([not info.member for info in infos])
    undecided = ~np.isin(episodes, episodes[unseen])
    found = recitals.recited(
        measured.steps, measured.features.described, episodes, undecided, unseen
    )
    return {info.place.source for info in itertools.compress(infos, found)}


def _candidate(
    source: str, scores: NDArray, non_members: list[NDArray], seed: int
) -> Candidate:
    """Each array has the scores of one episode's windows."""
    if not len(scores):
        return Candidate(source, None, None)
    if len(scores) < np.median([len(each) for each in non_members]):
        # An excerpt's mean varies more than a whole episode's, so it meets excerpts.
        rng = np.random.default_rng(seed)
        non_members = [
            each[rng.integers(max(0, len(each) - len(scores)) + 1) :][: len(scores)]
            for each in non_members
        ]
    means = np.array([each.mean() for each in non_members])
    return Candidate(
        source, float(rank_p_values(scores.mean(), means)), float(scores.mean())
    )


def _decide(
    units: Units,
    non_members: int,
    p_value: float | None,
    blind: BlindControl,
    doubts: tuple[Doubt, ...],
) -> Verdict:
    if set(doubts) - {Doubt.REVERSED, Doubt.RECITAL}:
        return Verdict.INCONCLUSIVE
    if p_value is None or units.labels.arrangements <= 1 / LEVEL:
        return Verdict.TOO_LITTLE_DATA
    if blind.sign:
        return Verdict.CONFOUNDED
    if p_value < LEVEL:
        return Verdict.LEAK
    if doubts:
        return Verdict.INCONCLUSIVE
    # No single candidate could have been flagged.
    too_few = 1 / (non_members + 1) > LEVEL
    return Verdict.TOO_LITTLE_DATA if too_few else Verdict.NO_LEAK_FOUND
