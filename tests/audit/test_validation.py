"""A small seeded version of `python -m experiments.validate`."""

import numpy as np
import pytest
from scipy import stats

from tests.audit import toys
from wmaudit.audit.attacks.columns import BEST, WHOLE, Column
from wmaudit.audit.examination import Options
from wmaudit.audit.pipeline import audit
from wmaudit.audit.protocols import folders
from wmaudit.audit.validation import footage, situations, study
from wmaudit.audit.validation.cache import CachedAuditor
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.stats import permutation
from wmaudit.stats.auc import POWER

TRIALS = 30


@pytest.fixture(autouse=True)
def few_permutations(monkeypatch):
    monkeypatch.setattr(permutation, "PERMUTATIONS", 999)


def allowed(trials):
    return stats.binom.ppf(0.99, trials, 0.05)


def test_the_auditor_is_right_about_both_answers_on_real_play():
    play = footage.play("ms_pacman", toys.SIDE, 28 * 128, seed=0)

    rates = study.on_play(play, strength=0.7, trials=60, seed=0)

    most = allowed(rates["splits"]) / rates["splits"]
    assert rates["splits"] > 30
    assert rates["false_leak"] <= most < rates["paper_false_leak_on_random_play"]
    assert most < rates["paper_false_leak"]
    assert rates["false_confounded"] <= most
    assert rates["false_inconclusive"] == 0
    assert rates["memoriser_found"] >= 0.9
    assert rates["confounded"] >= 0.9
    assert rates["found_at_stated_auc"] == pytest.approx(POWER, abs=0.17)
    assert rates["patchy_found"] > rates["patchy_found_by_one_window"]


@pytest.mark.slow
def test_every_situation_gets_its_right_verdict_on_robot_scenes():
    scenes = footage.robot_recordings(toys.SIDE, situations.OPERATORS, seed=0)
    nulls = dict.fromkeys(situations.NULLS, TRIALS)
    faults = dict.fromkeys(["knows_operators", "recites_10", "recites_3"], 2)

    counts = study.on_recordings(scenes, nulls | faults, seed=0)

    for name in nulls:
        assert counts[name].get("leak", 0) <= allowed(TRIALS), name
        assert counts[name].get("groups: leak", 0) <= allowed(TRIALS), name
        assert "inconclusive" not in counts[name], name
    assert counts["operators"]["groups: no_leak_found"] > TRIALS / 2
    assert counts["late_actions"]["confounded"] == TRIALS
    assert counts["knows_operators"]["groups: leak"] == 2
    assert counts["recites_10"]["leak"] == 2
    assert counts["recites_3"]["recital named"] == 2
    assert "no_leak_found" not in counts["recites_3"]


def test_a_cached_audit_is_the_audit_that_a_user_gets():
    """The search is checked too: one side prunes it, and the other is brute force."""
    real = footage.atari_recordings("ms_pacman", toys.SIDE, operators=1, seed=0)
    episodes = [real.episode(str(n), n, stop=140 - 20 * n) for n in range(5)]
    sample = folders.sample(episodes[:3], episodes[3:])
    auditor = CachedAuditor(real.frames, toys.SIZES)
    models = [PlantedModel(real.num_actions, sample.bank[:n], 0.5) for n in (1, 2)]

    _, cached = (auditor.audit(model, sample) for model in models)
    whole = audit(models[1], sample, "", Options(sizes=toys.SIZES))

    assert len(whole.scores) == 19
    expected = cached.scores | {BEST: cached.best.values}
    for score in whole.scores:
        column = Column(
            score.attack, WHOLE if score.horizon == 45 else score.horizon, score.policy
        )
        np.testing.assert_allclose(expected[column], score.values, atol=5e-6)
    assert cached.main.test.p_value == whole.p_value
