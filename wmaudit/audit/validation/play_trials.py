"""Trials on blocks of an agent's play, for which the right verdict is known."""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from wmaudit.audit.attacks.builtin import RECONSTRUCTION
from wmaudit.audit.attacks.columns import BEST, Column, Columns
from wmaudit.audit.inference import paper
from wmaudit.audit.inference.judgement import Findings, in_joint_test, judge, tail_of
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols import blocks
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import training_data
from wmaudit.audit.result import Verdict
from wmaudit.audit.validation.cache import SEED, CachedAuditor
from wmaudit.audit.validation.footage import Play
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.stats import permutation
from wmaudit.stats.auc import auc
from wmaudit.stats.estimates import LEVEL

HOLDOUT = 0.4
_ROLLOUT = Column(RECONSTRUCTION.name)

Outcomes = dict[str, float]  # What one trial showed. Their means are the error rates.


def trial(auditor: CachedAuditor, play: Play, strength: float, seed: int) -> Outcomes:
    """Empty if the coin left too few blocks on one side for a verdict."""
    agent, _ = play.halves()
    ledger = Ledger(seed=seed, holdout=HOLDOUT).extended_to(len(agent.first))
    sample, blank = blocks.matched(agent, ledger), PlantedModel(play.num_actions)
    measured = auditor.measure(blank, sample)
    found = judge(sample, measured, SEED)
    scores, null = found.scores | {BEST: found.best.values}, found.main
    stated = null.test.detectable_auc
    if null.verdict is Verdict.TOO_LITTLE_DATA or stated is None:
        return {}

    # One score alone is moved, which is the case that the stated power is for.
    shifted = scores | {_ROLLOUT: _shifted(scores[_ROLLOUT], sample, stated)}
    shift = in_joint_test(shifted, null.units, SEED, tail_of(measured))
    memory = training_data(sample.bank)
    memoriser = auditor.audit(PlantedModel(play.num_actions, memory, strength), sample)
    sides = memoriser.main.units.sides(memoriser.scores[_ROLLOUT])
    return {
        "false_leak": null.verdict is Verdict.LEAK,
        "false_inconclusive": null.verdict is Verdict.INCONCLUSIVE,
        "paper_false_leak": _paper_finds(auditor, blank, sample),
        "false_confounded": (null.blind.p_value or 1) < LEVEL,
        "memoriser_found": _leaks(memoriser),
        "memoriser_auc": float(auc(*sides)),
        "stated_auc": stated,
        "found_at_stated_auc": (shift.p_value or 1) < LEVEL,
        "found_by_one_sided_test": _one_sided_finds(shifted, null.units),
        **_against_random_play(auditor, play, seed),
        **_patchy_memory(auditor, play, sample, strength, seed),
    }


def _against_random_play(auditor: CachedAuditor, play: Play, seed: int) -> Outcomes:
    """Half of the agent's blocks against a random stretch of the other policy's."""
    agent, random = play.halves()
    count = len(agent.first) // BLOCK_STEPS
    first = BLOCK_STEPS * int(np.random.default_rng(seed).integers(count // 2))
    other = random.select(slice(first, first + len(agent.first) // 2))
    ledger = Ledger(seed=seed, holdout=0.5).extended_to(len(agent.first))
    sample = blocks.shadow((agent, ledger), (other, Ledger(seed=seed, holdout=0)))
    blank = PlantedModel(play.num_actions)
    return {
        "confounded": auditor.audit(blank, sample).main.verdict is Verdict.CONFOUNDED,
        "paper_false_leak_on_random_play": _paper_finds(auditor, blank, sample),
    }


def _patchy_memory(
    auditor: CachedAuditor, play: Play, sample: Sample, strength: float, seed: int
) -> Outcomes:
    """A model that remembers a random third of the members' windows."""
    rng = np.random.default_rng(seed)
    memory = [w.clip for w in sample.windows if w.info.member and rng.random() < 1 / 3]
    model = PlantedModel(play.num_actions, memory, strength)
    middles = [window for window in sample.windows if window.searched]
    one_each = dataclasses.replace(sample, windows=middles)
    return {
        "patchy_found": _leaks(auditor.audit(model, sample)),
        "patchy_found_by_one_window": _leaks(auditor.audit(model, one_each)),
    }


def _leaks(findings: Findings) -> bool:
    return findings.main.verdict is Verdict.LEAK


def _shifted(scores: NDArray, sample: Sample, area: float) -> NDArray:
    """Makes unit means normal, and lowers the members' until they have this AUC."""
    ids, member = np.array([(w.info.unit, w.info.member) for w in sample.windows]).T
    owners = np.unique(ids, return_inverse=True)[1]
    means = np.bincount(owners, scores) / np.bincount(owners)
    normal = special.ndtri((stats.rankdata(means) - 0.5) / len(means))
    return normal[owners] - member * np.sqrt(2) * special.ndtri(area)


def _one_sided_finds(scores: Columns, units: Units) -> bool:
    """Whether a test that spent its whole level on lower scores would fire."""
    means = units.means(np.transpose(list(scores.values())))
    p_values = permutation.rank_sum_test(means, units.labels, SEED)
    return bool(p_values.min() < LEVEL)


def _paper_finds(auditor: CachedAuditor, model: PlantedModel, sample: Sample) -> bool:
    """Whether the paper's divergence test fires, with its bank of training data."""
    rows = [window.searched for window in sample.windows]
    scores = auditor.divergence(model, sample, training_data(sample.bank))
    member = np.array([window.info.member for window in sample.windows])
    table = paper.table({c: each[rows] for c, each in scores.items()}, member[rows])
    least = table[-1].divergence_min_ks_p
    return least is not None and least < LEVEL
