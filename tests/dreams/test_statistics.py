import itertools

import numpy as np
import pytest

from wmaudit.dreams.detectors.builtin import DETECTORS, ENTROPY
from wmaudit.dreams.result import MIN_GAMES, Rollouts
from wmaudit.dreams.statistics import anomalies, flags, measure


def rollouts(error, games, real=None, **scores):
    game = np.arange(len(error)) % games
    real = np.ones(error.shape, bool) if real is None else real
    return Rollouts(game, np.zeros_like(game), real, {"lpips": error}, scores)


def ragged(seed):
    """Few levels of score, so that there are ties."""
    rng = np.random.default_rng(seed)
    error = rng.random((60, 3))
    real = np.arange(3) < rng.integers(1, 4, (60, 1))
    names = ("linear", "linear_next", "entropy")
    scores = {name: np.rint(2 * error + rng.normal(size=(60, 3))) for name in names}
    return rollouts(error, 6, real, **scores)


def test_anomalies_are_the_worst_tenth_of_each_depths_real_steps():
    error = np.arange(30.0)[:, None] + [0, 100]
    real = np.arange(30)[:, None] < [30, 20]

    assert np.argwhere(anomalies(error, real)).tolist() == [
        *([18, 1], [19, 1], [27, 0], [28, 0], [29, 0])
    ]


@pytest.mark.parametrize("wrong", [0, 2, 30])
def test_of_right_or_wrong_steps_just_the_wrong_are_anomalies(wrong):
    error = 1.0 * (np.arange(100)[:, None] < wrong)

    np.testing.assert_array_equal(anomalies(error, error < 2), error)


@pytest.mark.parametrize("seed", range(3))
def test_auc_and_precision_match_counting(seed):
    sample = ragged(seed)
    real, score = sample.real, sample.scores["linear"]
    worst = anomalies(sample.errors["lpips"], real)
    wins = [
        [
            (1 + np.sign(bad - good)) / 2
            for bad, good in itertools.product(
                score[worst[:, d], d], score[(real & ~worst)[:, d], d]
            )
        ]
        for d in range(3)
    ]
    flagged = real & (score > 1.5)

    skills = measure(sample, "lpips", found_in(sample), 1.5).detectors
    skill, other = skills["linear"], skills["entropy"]

    assert skill.auc.value == pytest.approx(np.concatenate(wins).mean())
    assert [e.value for e in skill.auc_by_depth] == pytest.approx(
        list(map(np.mean, wins))
    )
    assert skill.precision.value == pytest.approx(worst[flagged].mean())
    assert skill.flagged.value == pytest.approx(flagged[real].mean())
    rates = worst.sum(0) / real.sum(0)
    assert skill.chance_precision.value == pytest.approx(
        rates[flagged.nonzero()[1]].mean()
    )
    assert other.gain.value == pytest.approx(other.auc.value - skill.auc.value)


def test_a_detector_without_a_threshold_flags_as_many_of_its_highest():
    sample = ragged(0)
    flagged, score = flags(sample, found_in(sample), 1.5), sample.scores["entropy"]
    ours = flagged["entropy"]

    assert ours.sum(0).tolist() == flagged["linear"].sum(0).tolist()
    assert not ours[~sample.real].any()
    for d in range(3):
        assert score[ours[:, d], d].min() >= score[(sample.real & ~ours)[:, d], d].max()


def test_depth_alone_earns_nothing():
    depth = np.tile(np.arange(8.0), (50, 1))
    error = depth + np.random.default_rng(0).random(depth.shape)
    sample = rollouts(error, 5, linear=depth, linear_next=error)

    skills = measure(sample, "lpips", found_in(sample), 5.5).detectors

    assert (skills["linear"].auc.value, skills["linear_next"].auc.value) == (0.5, 1)
    assert skills["linear"].precision.value == pytest.approx(0.1)


def test_intervals_cover_chance_when_games_and_rollouts_hang_together():
    """Score and error are independent, but each is shared within games and rollouts."""
    rng, games, covered = np.random.default_rng(0), 12, {"games": [], "rollouts": []}

    def clustered():
        per_game = np.tile(rng.normal(size=(games, 1)), (50, 1))
        per_rollout = rng.normal(size=(len(per_game), 1))
        return per_game + per_rollout + 0.3 * rng.normal(size=(len(per_game), 2))

    for _ in range(100):
        error, score = clustered(), clustered()
        mixed = rng.permutation(len(error))  # As if each rollout stood alone.
        for unit, rows in {"games": slice(None), "rollouts": mixed}.items():
            sample = rollouts(error[rows], games, entropy=score[rows])
            interval = (
                measure(sample, "lpips", [ENTROPY], None)
                .detectors["entropy"]
                .auc.interval
            )
            if interval:
                covered[unit].append(interval[0] <= 0.5 <= interval[1])

    assert len(covered["games"]) > 80
    assert np.mean(covered["games"]) >= 0.88
    assert np.mean(covered["rollouts"]) < 0.8


def test_few_games_give_figures_without_intervals():
    error, score = np.random.default_rng(0).random((2, 80, 2))

    truth = measure(
        rollouts(error, MIN_GAMES - 1, entropy=score), "lpips", [ENTROPY], None
    )

    assert 0 < truth.detectors["entropy"].auc.value < 1
    assert truth.detectors["entropy"].auc.interval is None


def found_in(sample):
    return [each for each in DETECTORS if each.name in sample.scores]
