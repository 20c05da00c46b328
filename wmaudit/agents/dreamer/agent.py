"""DreamerV3: a world-model step, a rollout, an actor-critic step."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from wmaudit.agents.dreamer.model import Dreamer
from wmaudit.agents.dreamer.settings import DreamerRun
from wmaudit.agents.latent.agent import LatentAgent
from wmaudit.agents.latent.model import Latent
from wmaudit.data.rewards import Result, as_arrived
from wmaudit.data.steps import Steps
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Phase
from wmaudit.training.state import Learner, Metrics, Seen, swap_time_and_batch


@dataclasses.dataclass(frozen=True)
class DreamerAgent(LatentAgent):
    config: DreamerRun

    @functools.cached_property
    def model(self) -> Dreamer:
        return Dreamer(self.config.model, self.specs, self.toolkit.compute)

    def timing(self, rows: Steps, before: Result) -> Steps:
        """It learns a reward and an end from the frame that they arrive with."""
        return as_arrived(rows, before)

    @property
    def phases_in_play(self) -> tuple[Phase, ...]:
        c = self.config.model
        sample = self.toolkit.samplers.windows(c.batch_size, c.batch_length)
        return (
            Phase(
                "update", sample, self.update, c.prefill, c.batch_length, c.update_every
            ),
        )

    def init_memory(self, batch: int) -> Latent:
        return jax.tree.map(lambda x: x.astype(jnp.float32), self.model.blank(batch))

    def act(
        self,
        params: Params,
        memory: Latent,
        seen: Seen,
        key: PRNGKeyArray,
        evaluating: bool,
    ) -> tuple[Latent, Array]:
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
        learner, states, model_metrics = self.update_model(learner, batch, model_key)
        # Window by window, so that a batch split over devices stays where it is.
        start, terminal = jax.tree.map(
            lambda x: x.reshape(-1, *x.shape[2:]),
            (swap_time_and_batch(states), batch.terminal),
        )
        imagined, mask_metrics = self.imagine(learner, start, terminal, rollout_key)
        learner, metrics = self.actor_critic.update(learner, imagined)
        return learner._replace(key=key), model_metrics | mask_metrics | metrics
