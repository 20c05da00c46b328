"""DreamerV3 with the Linear Prior: a world-model step, a rollout, an actor-critic step."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from wmaudit.config.dreamer import DreamerRun
from wmaudit.data.replay import sample_windows
from wmaudit.data.steps import Steps
from wmaudit.models.dreamer.model import Dreamer
from wmaudit.models.latent import Latent
from wmaudit.nets.compute import Params
from wmaudit.training.agent import Learner, Metrics, Phase, Seen
from wmaudit.training.agents.latent import LatentAgent


@dataclasses.dataclass(frozen=True)
class DreamerAgent(LatentAgent):
    config: DreamerRun
    model: Dreamer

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
