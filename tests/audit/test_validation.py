"""A small seeded version of `python -m experiments.validate`, on real Atari frames."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from tests.audit import toys
from wmaudit.audit import statistics
from wmaudit.audit.columns import Column
from wmaudit.audit.progress import silent
from wmaudit.audit.result import POLICIES
from wmaudit.audit.validation import footage, pool, trials
from wmaudit.config.protocol import ProtocolConfig

SPLITS = 60


@pytest.fixture(scope="module")
def measured():
    protocol = ProtocolConfig(frame_size=toys.SIDE)
    sizes = dataclasses.replace(toys.SIZES, group=200)  # One pass over the bank.
    played = footage.record("ms_pacman", protocol, 28 * 128, seed=0)
    return pool.measure(*played, strength=0.7, seed=0, sizes=sizes, progress=silent)


def test_the_auditor_is_right_about_both_answers(measured, monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 499)

    rates = trials.error_rates(measured, SPLITS, seed=0, progress=silent)

    splits = rates["splits"]
    allowed = stats.binom.ppf(0.99, splits, 0.05) / splits
    assert splits > SPLITS / 2
    assert rates["false_leak"] <= allowed < rates["paper_false_leak"]
    assert rates["false_confounded"] <= allowed
    assert rates["memoriser_found"] >= 0.9
    assert rates["confounded"] >= 0.9
    assert rates["found_at_stated_auc"] == pytest.approx(statistics.POWER, abs=0.17)


def test_the_pruned_search_agrees_with_every_distance_on_real_frames(measured):
    own = slice(measured.agent_windows)
    columns = [Column("divergence", policy=policy) for policy in POLICIES]

    found = np.stack([measured.unseen[column][own] for column in columns], axis=1)

    # The search also has random play to match with, so it is sometimes nearer.
    gaps = measured.distances[own].min(-1) - found
    assert gaps.min() > -3e-6
    assert np.mean(gaps < 3e-6) > 0.5
