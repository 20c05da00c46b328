"""Each detector, from the reward head to the critic's mask."""

import jax
import numpy as np
import pytest
from scipy import special, stats

from tests.small_agents import ACTIONS, SIDE, seeded
from wmaudit.training.agent import Learner
from wmaudit.training.linear_prior import Moments

KEY = jax.random.PRNGKey(0)
SETTINGS = {
    "linear_prior.detector": "reward_entropy",
    "linear_prior.threshold": "quantile",
}


@pytest.mark.parametrize(("name", "width"), [("dreamer", None), ("storm", 16)])
def test_reward_entropy_masks_the_steps_whose_reward_is_least_certain(name, width):
    """STORM's reward head reads h alone."""
    (agent, params), rng = seeded(name, **SETTINGS), np.random.default_rng(0)
    frames = rng.integers(256, size=(8, 2, SIDE, SIDE, 3), dtype=np.uint8)
    actions, weights = rng.integers(ACTIONS, size=(8, 1)), params["world_model"]

    @jax.jit
    def imagine(limit):
        learner = Learner(params, {}, {"linear_prior": Moments(0, 0, limit, 1)}, KEY)
        start = agent.model.encode(weights, frames, actions, KEY)
        imagined, _ = agent.imagine(learner, start, np.zeros(8, bool), KEY)
        head = agent.model.head(agent.config.model.bins)
        features = imagined.features[1:, :, :width]
        return imagined.trusted, head.apply({"params": weights["reward"]}, features)

    entropy = stats.entropy(special.softmax(np.float64(imagine(0.0)[1]), -1), axis=-1)
    limit = float(np.median(entropy))

    np.testing.assert_array_equal(imagine(limit)[0], entropy <= limit)
