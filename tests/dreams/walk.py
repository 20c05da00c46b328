"""A game, and an agent whose world model of it is exact but for planted glitches."""

import contextlib
import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from wmaudit.core.specs import FRAME, Discrete, Specs
from wmaudit.envs.game import Outcome
from wmaudit.nets.compute import Compute
from wmaudit.runs.prior_config import LinearPriorConfig
from wmaudit.training.dynamics import Prediction, Rollout
from wmaudit.training.linear_prior import LinearPrior
from wmaudit.training.toolkit import Toolkit

SIDE, LENGTH, JUMP = 16, 60, 5.0
# A Linear Prior whose μ is the state itself, and whose σ is at its floor.
PARAMS = {
    "world_model": {},
    "linear_prior": {
        "out": {"kernel": np.array([[1.0, 0.0]]), "bias": np.array([0.0, -30.0])}
    },
}


def picture(place, clock, xp=np):
    """A red column at the walker's place. Green is the clock."""
    red = 255 * (xp.arange(SIDE) == xp.asarray(place)[..., None])
    green = xp.asarray(clock)[..., None] + 0 * red
    row = xp.stack([red, green, 0 * red], -1)
    return xp.stack([row] * SIDE, -3).astype(np.uint8)


class Walk:
    """Action a moves a + 1 places round a ring, and pays the place that it reaches."""

    specs = Specs.of_frames(SIDE, Discrete(3))

    def __init__(self, source, protocol):
        pass

    def reset(self, rng):
        self.place, self.clock = int(rng.integers(SIDE)), 0
        return {FRAME: picture(self.place, self.clock)}

    def step(self, action):
        self.place, self.clock = (self.place + action + 1) % SIDE, self.clock + 1
        return Outcome(
            {FRAME: picture(self.place, self.clock)}, self.place, self.clock == LENGTH
        )

    def save(self):
        return b""

    @contextlib.contextmanager
    def detour(self):
        before = self.place, self.clock
        yield
        self.place, self.clock = before


class Latent(NamedTuple):
    place: jax.Array
    clock: jax.Array
    glitch: jax.Array
    h: jax.Array


@dataclasses.dataclass(frozen=True)
class Oracle:
    """A glitch inverts one frame. It raises the entropy at once, and h a step later."""

    glitches: float = 0.2
    compute = Compute()
    toolkit = Toolkit(prior=LinearPrior(LinearPriorConfig()))

    @property
    def model(self):
        return self

    def init_memory(self, batch):
        return None

    def act(self, params, memory, seen, key, evaluating):
        return memory, jax.random.randint(key, seen.first.shape, 0, 3)

    def learnt_reward(self, reward):
        return reward

    def rollout_after(self, params, frames, actions, horizon, key):
        """Finds its place from the context's first frame, so the actions must be right."""
        place = frames[:, 0, 0, :, 0].argmax(-1) + (actions + 1).sum(1)
        clock = frames[:, -1, 0, 0, 1].astype(int)
        draws = jax.random.uniform(key, (2, horizon, len(frames)))
        chosen, glitch = (3 * draws[0]).astype(int), draws[1] < self.glitches
        latents = Latent(
            (place + (chosen + 1).cumsum(0)) % SIDE,
            clock + 1 + jnp.arange(horizon)[:, None],
            glitch,
            JUMP * (glitch.cumsum(0) - glitch)[..., None],
        )
        start = Latent(place, clock, None, jnp.zeros((len(frames), 1)))
        return start, Rollout(latents, chosen, None)

    def decode(self, params, latent):
        frame = picture(latent.place, latent.clock, jnp) / 255
        return jnp.where(latent.glitch[..., None, None, None], 1 - frame, frame)

    def predict(self, params, latent):
        return Prediction(1.0 * latent.place, latent.clock == LENGTH)

    def prior_entropy(self, params, latent):
        return 1.0 * latent.glitch
