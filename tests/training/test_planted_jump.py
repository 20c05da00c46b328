"""A world model that teleports in some rollouts, through a whole update."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.training import dreamer_case as case
from wmaudit.agents.dreamer.agent import DreamerAgent
from wmaudit.agents.dreamer.model import Dreamer
from wmaudit.agents.latent.model import Latent

HORIZON, STARTS = 3, 30
SETTINGS = case.SMALL | {
    "lp": True,
    "protocol.frame_size": 8,
    "model.head_layers": 1,
    "actor_critic.horizon": HORIZON,
    "linear_prior.sensitivity": 20.0,  # Ordinary transitions stay below this.
}
# In the last step, since the way back from a jump would be flagged too.
PLANTED = np.zeros((HORIZON, STARTS), bool)
PLANTED[-1, ::3] = True
_SIGNAL = -1234.0


class Teleporting(Dreamer):
    """`step` does not know the time, so its noise tells it when to jump."""

    def noise(self, key, horizon, batch):
        return super().noise(key, horizon, batch).at[-1, ::3, 0, 0].set(_SIGNAL)

    def step(self, params, state, action, noise):
        h, z = super().step(params, state, action, noise)
        return Latent(h + 30 * (noise[:, 0, :1] == _SIGNAL), z)


class TeleportingAgent(DreamerAgent):
    @functools.cached_property
    def model(self):
        return Teleporting(self.config.model, self.specs, self.toolkit.compute)


@pytest.fixture(scope="module")
def agent():
    plain = case.make_agent(SETTINGS)
    return TeleportingAgent(plain.config, plain.specs, plain.toolkit)


@pytest.fixture(scope="module")
def updates(agent):
    """With the threshold that the batch gives, and with one that nothing reaches."""
    update, batch = jax.jit(agent.phases[0].update), case.seeded_batch(agent, 0)
    learner = case.seeded_learner(agent)._replace(key=case.quick_key())
    moments = learner.statistics["linear_prior"]._replace(mean=np.float32(1e9))
    lenient = learner._replace(
        statistics=learner.statistics | {"linear_prior": moments}
    )
    return update(learner, batch), update(lenient, batch)


def test_only_the_critic_learns_differently_when_jumps_are_masked(updates):
    (masked, metrics), (unmasked, lenient_metrics) = updates
    masked, unmasked = case.tensors(masked), case.tensors(unmasked)

    assert metrics["lp/rejected"] == pytest.approx(PLANTED.mean())
    assert lenient_metrics["lp/rejected"] == 0
    for name in ("loss/actor", "policy/imagined_return", "policy/return_scale"):
        assert metrics[name] == lenient_metrics[name]
    for name, x in masked.items():
        if "critic" not in name:
            np.testing.assert_array_equal(x, unmasked[name], name)
        elif name.startswith("gradient"):
            assert not np.allclose(x, unmasked[name], rtol=1e-2, atol=0), name


def test_the_mask_removes_the_jumps_terms_and_keeps_the_divisor(agent, updates):
    learner = updates[0][0]

    @jax.jit
    def imagine(learner):
        start, terminal = agent.model.blank(STARTS), jnp.zeros(STARTS, bool)
        return agent.imagine(learner, start, terminal, learner.key)[0]

    @jax.jit
    def critic_loss(learner, imagined):
        return agent.actor_critic.update(learner, imagined)[1]["loss/critic"]

    imagined = imagine(learner)
    kept, jumps, whole = (
        critic_loss(learner, imagined._replace(trusted=trusted))
        for trusted in (~PLANTED, PLANTED, np.ones_like(PLANTED))
    )

    np.testing.assert_array_equal(imagined.trusted, ~PLANTED)
    assert jumps > 0
    np.testing.assert_allclose(kept + jumps, whole, 1e-5)
