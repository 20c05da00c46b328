"""An agent, and a game of vectors, that are defined outside the package."""

import contextlib
import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax

from wmaudit.api import Agent, Learner, Phase, Recipe, RunConfig, Settings, setting
from wmaudit.core.specs import Discrete, Specs, Vector
from wmaudit.envs.game import Outcome

ROUNDS = 10


class Quiz:
    """The action that names the largest of three numbers earns 1."""

    specs = Specs.of({"numbers": Vector(3)}, Discrete(3))

    def __init__(self, source, protocol):
        pass

    def reset(self, rng):
        self._rng, self._round = rng, 0
        return self._ask()

    def step(self, action):
        reward, self._round = float(action == self._answer), self._round + 1
        return Outcome(self._ask(), reward, over=self._round == ROUNDS)

    def save(self):
        return b""

    def restore(self, saved):
        pass

    def detour(self):
        return contextlib.nullcontext()

    def _ask(self):
        self._answer = int(self._rng.integers(3))
        return {"numbers": np.eye(3, dtype=np.float32)[self._answer]}


@dataclasses.dataclass(frozen=True, kw_only=True)
class GreedyConfig(Settings):
    learning_rate: float = setting(0.05, "Adam's step size.")
    adam_epsilon: float = setting(1e-8, "Adam's epsilon.")
    clip_norm: float = setting(10.0, "Largest global gradient norm.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class GreedyRun(RunConfig):
    model: GreedyConfig = dataclasses.field(default_factory=GreedyConfig)


class Greedy(Agent):
    """Predicts each action's reward by a linear map, and takes the best."""

    random_steps = 128

    @property
    def phases(self):
        windows = self.toolkit.samplers.windows(16, 1)
        return (Phase("values", windows, self.update, start=self.random_steps),)

    def init(self, key):
        params = {
            name: jnp.zeros((*spec.shape, self.specs.action.size))
            for name, spec in self.specs.parts
        }
        state = self.toolkit.optimiser(self.config.model).init(params)
        return Learner(params, {"values": state}, {"updates": jnp.int32(0)}, key)

    def act(self, params, memory, seen, key, evaluating):
        return memory, self.values(params, seen.observation).argmax(-1)

    def values(self, params, observation):
        return sum(
            jnp.tensordot(
                jnp.tanh(1.0 * observation[name]), params[name], len(spec.shape)
            )
            for name, spec in self.specs.parts
        )

    def loss(self, params, rows, key):
        values = self.values(params, rows.observation)
        taken = (values * self.specs.action.vectors(rows.action)).sum(-1)
        each = jnp.square(taken - rows.reward).mean(1)
        return each, {"loss/reward": each.mean()}

    def update(self, learner, rows):
        grads, metrics = self.toolkit.gradient(
            self.loss, learner.params, rows, learner.key
        )
        optimiser = self.toolkit.optimiser(self.config.model)
        change, state = optimiser.update(grads, learner.optimisers["values"])
        params = optax.apply_updates(learner.params, change)
        statistics = jax.tree.map(lambda count: count + 1, learner.statistics)
        return Learner(params, {"values": state}, statistics, learner.key), metrics


RECIPE = Recipe(name="greedy", agent=Greedy, config=GreedyRun)
