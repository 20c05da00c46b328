import numpy as np
import pytest

from tests.catch import BEST_RETURN, RANDOM_RETURN, Catch
from tests.tiny import tiny
from wmaudit.agents.dreamer import agent as dreamer
from wmaudit.data.rewards import as_caused
from wmaudit.training.evaluate import evaluate
from wmaudit.training.train import train

SETTINGS = {
    "steps": 2000,
    "holdout": 0.1,
    "model.state_size": 32,
    "model.width": 32,
    "model.channels": 8,
    "model.classes": 8,
    "model.batch_size": 8,
    "model.update_every": 1,
    "model.learning_rate": 3e-3,
    "actor_critic.learning_rate": 1e-3,
}


def score(path):
    (run,) = train({path: tiny(**SETTINGS)}, games=Catch)
    return np.mean(evaluate(run, 7, games=Catch))


def test_it_learns_the_pixel_game(tmp_path):
    assert score(tmp_path) >= 0.9 * BEST_RETURN


@pytest.mark.slow
def test_it_cannot_when_rewards_are_a_step_early(tmp_path, monkeypatch):
    monkeypatch.setattr(dreamer, "as_arrived", as_caused)
    assert score(tmp_path) == pytest.approx(RANDOM_RETURN, abs=1.5)
