"""Audits of one pool under many splits, for which the right verdict is known."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import special, stats

from wmaudit.audit import calibration, paper, statistics
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.judgement import Judgement, judge
from wmaudit.audit.progress import Progress
from wmaudit.audit.result import HORIZON, LEVEL, POLICIES, Verdict
from wmaudit.audit.units import Units
from wmaudit.audit.validation.pool import Pool
from wmaudit.data.ledger import Ledger
from wmaudit.errors import UserError

HOLDOUT = 0.4
_ROLLOUT = Column("reconstruction")


class Trial(NamedTuple):
    """What one split showed. Their means over splits are the auditor's error rates."""

    # A model that saw nothing, on blocks that the coin divided.
    false_leak: bool
    paper_false_leak: bool  # With a training-only bank and the least KS p.
    false_confounded: bool  # Had the labels not been known to come from the coin.
    # The same model, with random play as the non-members.
    confounded: bool
    paper_false_leak_on_random_play: bool
    # A memoriser of the member blocks.
    memoriser_found: bool
    memoriser_auc: float
    # One score shifted until its true AUC is the one that the audit says it can detect.
    stated_auc: float
    found_at_stated_auc: bool


def error_rates(
    pool: Pool, splits: int, seed: int, progress: Progress
) -> dict[str, float]:
    """The mean of each field of Trial, over the splits that allow a verdict."""
    trials = []
    with progress("splits", splits) as advance:
        for each in np.random.default_rng(seed).integers(2**31, size=splits).tolist():
            if trial := _trial(pool, each):
                trials.append(trial)
            advance()
    if not trials:
        raise UserError("No split left enough blocks on both sides. Raise --blocks.")
    means = zip(Trial._fields, np.mean(trials, axis=0).tolist(), strict=True)
    return {"splits": len(trials), **dict(means)}


def _trial(pool: Pool, seed: int) -> Trial | None:
    """None if the coin left too few blocks on one side for a verdict."""
    own = np.arange(pool.agent_windows)
    steps = pool.distances.shape[-1]
    trained = Ledger(seed=seed, holdout=HOLDOUT).extended_to(steps).members(steps)
    member = trained[[pool.windows[row].place.start for row in own]]
    unseen = _calibrated(pool, _rows(pool.unseen, own), own, seed)
    null = _judge(pool, unseen, own, member, seed)
    stated = null.power.detectable_auc
    if null.verdict is Verdict.TOO_LITTLE_DATA or stated is None:
        return None

    raw = {c: np.where(member, seen, unseen[c]) for c, seen in pool.seen.items()}
    memorised = _calibrated(pool, raw, own, seed)
    shifted = unseen | {_ROLLOUT: _shifted(unseen[_ROLLOUT], member, stated)}

    def leaks(scores: Columns) -> bool:
        return _judge(pool, scores, own, member, seed).verdict is Verdict.LEAK

    rng = np.random.default_rng(seed)
    mixed = np.sort(rng.permutation(len(pool.windows))[: len(own)])
    agents = mixed < len(own)
    both = _calibrated(pool, _rows(pool.unseen, mixed), mixed, seed)
    other = _judge(pool, both, mixed, agents, seed, by_coin=False)
    everything = np.ones(steps, bool)
    return Trial(
        false_leak=null.verdict is Verdict.LEAK,
        paper_false_leak=_paper_finds(pool.distances[own], trained, member),
        false_confounded=(null.blind.p_value or 1) < LEVEL,
        confounded=other.verdict is Verdict.CONFOUNDED,
        paper_false_leak_on_random_play=_paper_finds(
            pool.distances[mixed], everything, agents
        ),
        memoriser_found=leaks(memorised),
        memoriser_auc=float(
            statistics.auc(memorised[_ROLLOUT][member], memorised[_ROLLOUT][~member])
        ),
        stated_auc=stated,
        found_at_stated_auc=leaks(shifted),
    )


def _judge(
    pool: Pool,
    scores: Columns,
    rows: NDArray[np.intp],
    member: NDArray[np.bool_],
    seed: int,
    by_coin: bool = True,
) -> Judgement:
    windows = [
        dataclasses.replace(pool.windows[row], member=label)
        for row, label in zip(rows.tolist(), member.tolist(), strict=True)
    ]
    units = Units.of(windows, [True] * len(rows))
    return judge(scores, pool.features[rows], units, by_coin, seed)


def _calibrated(pool: Pool, raw: Columns, rows: NDArray[np.intp], seed: int) -> Columns:
    return raw | calibration.calibrate(raw, [], pool.features[rows], rows, seed)


def _rows(scores: Columns, rows: NDArray[np.intp]) -> Columns:
    return {column: values[rows] for column, values in scores.items()}


def _shifted(scores: NDArray, member: NDArray[np.bool_], auc: float) -> NDArray:
    """Lowers the members' normal scores by the gap at which normals have this AUC."""
    normal = special.ndtri((stats.rankdata(scores) - 0.5) / len(scores))
    return normal - member * np.sqrt(2) * special.ndtri(auc)


def _paper_finds(
    distances: NDArray, trained: NDArray[np.bool_], member: NDArray[np.bool_]
) -> bool:
    """Whether the paper's divergence test fires, with a bank of the `trained` steps."""
    starts = np.flatnonzero(sliding_window_view(trained, HORIZON).all(1))
    nearest = distances[..., starts].min(-1)
    scores = {
        Column("divergence", policy=policy): nearest[:, index]
        for index, policy in enumerate(POLICIES)
    }
    least = paper.table(scores, member)[-1].divergence_min_ks_p
    return least is not None and least < LEVEL
