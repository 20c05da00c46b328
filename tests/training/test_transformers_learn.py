import numpy as np
import pytest

from tests.catch import BEST_RETURN, Catch
from tests.small_agents import small
from wmaudit.training.evaluate import evaluate
from wmaudit.training.train import train

STORM = {
    "steps": 2000,
    "holdout": 0.1,
    "protocol.frame_size": 8,
    "model.state_size": 32,
    "model.width": 32,
    "model.channels": 8,
    "model.classes": 8,
    "model.bins": 255,
    "model.batch_size": 8,
    "model.rollouts": 32,
    "model.rollout_context": 2,
    "model.update_every": 1,
    "model.learning_rate": 3e-3,
    "actor_critic.learning_rate": 1e-3,
}
IRIS = {
    "seed": 0,
    "steps": 1024,
    "holdout": 0.1,
    "model.epoch_steps": 512,
    "model.tokenizer.channels": 16,
    "model.tokenizer.groups": 4,
    "model.tokenizer.codes": 64,
    "model.tokenizer.code_size": 16,
    # Under the L1 loss alone the decoder leaves out the ball.
    "model.tokenizer.perceptual_weight": 1.0,
    "model.tokenizer.batch_size": 8,
    "model.tokenizer.updates": 120,
    "model.tokenizer.learning_rate": 2e-3,
    "model.transformer.width": 48,
    "model.transformer.layers": 2,
    "model.transformer.heads": 4,
    "model.transformer.dropout": 0.0,
    "model.transformer.context": 2,
    "model.transformer.kept_frames": 1,
    "model.transformer.batch_size": 32,
    "model.transformer.updates": 1800,
    "model.transformer.wait_epochs": 2,
    "model.transformer.learning_rate": 2e-3,
    "actor_critic.horizon": 1,
    "actor_critic.channels": 8,
    "actor_critic.memory_size": 32,
    "actor_critic.burn_in": 4,
    "actor_critic.batch_size": 16,
    "actor_critic.updates": 400,
    "actor_critic.wait_epochs": 2,
    "actor_critic.learning_rate": 2e-3,
    "actor_critic.discount": 0.5,
    "actor_critic.entropy_bonus": 0.03,
}


class SteadyCatch(Catch):
    """The ball keeps its lane for a whole game, so the past says where it is."""

    def _serve(self):
        rng, self._rng = self._rng, np.random.default_rng(self._game)
        frame, self._rng = super()._serve(), rng
        return frame

    def reset(self, rng):
        self._game = rng.integers(2**31)
        return super().reset(rng)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings", "game", "share"),
    [
        ("storm", STORM | {"model.see_current_frame": True}, Catch, 0.9),
        # As released it never sees the ball that it must catch, so it misses a first one.
        ("storm", STORM, SteadyCatch, 0.7),
        ("iris", IRIS, Catch, 0.9),
    ],
    ids=["storm_seeing", "storm_as_released", "iris"],
)
def test_it_learns_the_pixel_game(name, settings, game, share, tmp_path):
    (run,) = train({tmp_path: small(name, **settings)}, games=game)
    assert np.mean(evaluate(run, 7, games=game)) >= share * BEST_RETURN
