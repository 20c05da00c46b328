"""DreamerV3 with the Linear Prior: a world-model step, a rollout, an actor-critic step."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from wmaudit.config.dreamer import DreamerRun
from wmaudit.data.replay import sample_windows
from wmaudit.data.steps import Steps
from wmaudit.models.dreamer.model import Dreamer, State
from wmaudit.models.dynamics import imagine
from wmaudit.nets.compute import Params
from wmaudit.training.actor_critic import ActorCritic, Imagined
from wmaudit.training.agent import Learner, Metrics, Phase, Seen
from wmaudit.training.linear_prior import LinearPrior, Scores
from wmaudit.training.optimiser import adam, descend


@dataclasses.dataclass(frozen=True)
class DreamerAgent:
    config: DreamerRun
    model: Dreamer
    idle_steps: int = 0

    @property
    def random_steps(self) -> int:
        return self.config.model.prefill

    @property
    def phases(self) -> tuple[Phase, ...]:
        c = self.config.model
        sample = functools.partial(
            sample_windows, count=c.batch_size, length=c.batch_length
        )
        return (
            Phase(
                "update", sample, self.update, c.prefill, c.batch_length, c.update_every
            ),
        )

    @property
    def actor_critic(self) -> ActorCritic:
        return ActorCritic(
            self.config.actor_critic,
            actor=self.model.head(self.model.num_actions),
            critic=self.model.head(self.config.model.bins, starts_at_zero=True),
            compute=self.model.compute,
        )

    @property
    def prior(self) -> LinearPrior:
        return LinearPrior(self.config.linear_prior)

    def init(self, key: PRNGKeyArray) -> Learner:
        c, keys = self.config.model, jax.random.split(key, 4)
        params, statistics = {"world_model": self.model.init(keys[0])}, {}
        if self.config.lp:
            params["linear_prior"], statistics["linear_prior"] = self.prior.init(
                keys[1], c.state_size
            )
        optimisers = {"world_model": adam(c).init(params)}
        learner = Learner(params, optimisers, statistics, keys[2])
        features = c.state_size + c.variables * c.classes
        return self.actor_critic.init(learner, keys[3], features)

    def init_memory(self, batch: int) -> State:
        return jax.tree.map(lambda x: x.astype(jnp.float32), self.model.blank(batch))

    def act(
        self,
        params: Params,
        memory: State,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[State, Array]:
        params, keys = self.model.compute.cast(params), jax.random.split(key)
        states, _ = self.model.observe(
            params["world_model"],
            memory._replace(z=memory.z.astype(self.model.compute.dtype)),
            seen.frame[None],
            seen.previous_action[None],
            seen.first[None],
            keys[0],
        )
        noise = self.actor_critic.action_noise(keys[1], len(seen.first))
        action = self.actor_critic.choose(params, states.features[0], noise)
        return jax.tree.map(lambda x: x[0].astype(jnp.float32), states), action

    def update(self, learner: Learner, batch: Steps) -> tuple[Learner, Metrics]:
        key, model_key, rollout_key = jax.random.split(learner.key, 3)
        batch = jax.tree.map(lambda x: x.swapaxes(0, 1), batch)
        learner, states, model_metrics = self.update_model(learner, batch, model_key)
        # Window by window, so that a batch split over devices stays where it is.
        start, terminal = jax.tree.map(
            lambda x: x.swapaxes(0, 1).reshape(-1, *x.shape[2:]),
            (states, batch.terminal),
        )
        imagined, mask_metrics = self.imagine(learner, start, terminal, rollout_key)
        learner, metrics = self.actor_critic.update(learner, imagined)
        return learner._replace(key=key), model_metrics | mask_metrics | metrics

    def update_model(
        self, learner: Learner, batch: Steps, key: PRNGKeyArray
    ) -> tuple[Learner, State, Metrics]:
        """Of `[T, B]` rows. Also gives their posterior states."""
        config, keys = self.config, jax.random.split(key)
        cast = self.model.compute.cast

        def loss(params: Params) -> tuple[Array, tuple[State, Metrics]]:
            params = cast(params)
            total, states, metrics = self.model.loss(
                params["world_model"], batch, keys[0]
            )
            if config.lp:
                metrics["loss/consistency"] = self.prior.loss(
                    params["linear_prior"], states.h, batch.first, keys[1]
                )
                total += config.linear_prior.weight * metrics["loss/consistency"]
            return total, (states, metrics)

        names = ("world_model", "linear_prior") if config.lp else ("world_model",)
        params = {name: learner.params[name] for name in names}
        grads, (states, metrics) = jax.grad(loss, has_aux=True)(params)
        statistics = dict(learner.statistics)
        if config.lp:
            score = self.prior.score(cast(params["linear_prior"]), states.h)
            statistics["linear_prior"], tracked = self.prior.track(
                statistics["linear_prior"], Scores(score, ~batch.first[1:])
            )
            metrics |= tracked
        params, optimiser = descend(
            adam(config.model), params, learner.optimisers["world_model"], grads
        )
        learner = learner._replace(
            params=learner.params | params,
            optimisers=learner.optimisers | {"world_model": optimiser},
            statistics=statistics,
        )
        return learner, states, metrics

    def imagine(
        self, learner: Learner, start: State, terminal: Array, key: PRNGKeyArray
    ) -> tuple[Imagined, Metrics]:
        c, actor_critic = self.config.actor_critic, self.actor_critic
        params, keys = self.model.compute.cast(learner.params), jax.random.split(key, 3)

        def policy(memory: None, state: State, noise: Array) -> tuple[None, Array]:
            return memory, actor_critic.choose(params, state.features, noise)

        noise = actor_critic.action_noise(keys[0], c.horizon, len(terminal))
        rollout = imagine(
            self.model, params["world_model"], start, policy, noise, keys[1]
        )
        states = jax.tree.map(
            lambda first, rest: jnp.concatenate([first[None], rest]),
            start,
            rollout.latents,
        )
        reward, ended = self.model.predict(params["world_model"], states)
        # Whether the first state is terminal is known, so it is not predicted.
        alive = jnp.cumprod(~ended.at[0].set(terminal)[:-1], 0)
        weight = alive * c.discount ** jnp.arange(c.horizon)[:, None]
        trusted, metrics = jnp.ones(weight.shape, bool), {}
        if self.config.lp:
            trusted, metrics = self.prior.critic_mask(
                params["linear_prior"],
                learner.statistics["linear_prior"],
                states.h,
                keys[2],
            )
        features = states.features.astype(self.model.compute.dtype)
        imagined = Imagined(
            features, rollout.actions, reward[1:], ended[1:], weight, trusted
        )
        return imagined, metrics
