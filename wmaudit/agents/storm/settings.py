"""STORM's settings as released, quirks included, and two smaller presets."""

import dataclasses

from wmaudit.agents.latent.settings import LatentConfig, LatentRun
from wmaudit.core.errors import UserError
from wmaudit.core.settings import setting
from wmaudit.envs.protocol import ProtocolConfig
from wmaudit.runs.registry import Variants
from wmaudit.training.actor_critic_config import ActorCriticConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class StormConfig(LatentConfig):
    """STORM keeps DreamerV3's sizes, loss weights and optimiser."""

    prefill: int = setting(1025, "Steps of random play before the first update.")
    layers: int = setting(2, "Blocks of the transformer.", low=1, high=100)
    heads: int = setting(8, "Attention heads.", low=1, high=1024)
    dropout: float = setting(0.1, "In the transformer, while it trains.", high=0.9)
    positions: int = setting(
        64, "Most steps that the transformer can hold.", low=2, high=16_384
    )
    rollouts: int = setting(
        1024, "Rollouts in an actor-critic batch.", low=1, high=65_536
    )
    rollout_context: int = setting(8, "Real steps before a rollout.", low=1, high=128)
    acting_context: int = setting(16, "Past steps read before acting.", low=1)
    see_current_frame: bool = setting(
        False, "Act on the current frame's z, not on the prior's guess at it."
    )
    attend_across_games: bool = setting(
        True, "Let attention reach back into the game before."
    )
    floor_mean_kl: bool = setting(
        True, "Apply free_nats to the batch's mean KL, not to each step's."
    )
    zero_outputs: bool = setting(False, "Start the reward and value logits at zero.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.state_size % self.heads:
            raise UserError(
                f"heads must divide state_size, {self.state_size}; {self.heads} does not."
            )
        if max(self.batch_length, self.acting_context) > self.positions:
            raise UserError("positions must cover batch_length and acting_context.")


_PROTOCOL = ProtocolConfig(
    sticky=0.25,
    max_noops=0,
    evaluation_max_noops=0,
    cap_is_terminal=False,
    life_loss="flag",
    keep_final_frame=False,
)
_ACTOR_CRITIC = ActorCriticConfig(
    horizon=16,
    discount=0.985,
    uniform_mix=0.0,
    bootstrap="current",
    slow_target="return",
    slow_restart=False,
    weigh_steps=False,
    percentiles="rank",
    joint_clip=True,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StormRun(LatentRun):
    protocol: ProtocolConfig = _PROTOCOL
    model: StormConfig = dataclasses.field(default_factory=StormConfig)
    actor_critic: ActorCriticConfig = _ACTOR_CRITIC

    def __post_init__(self) -> None:
        super().__post_init__()
        self.protocol.require_caused_rewards("STORM")
        if (
            self.model.rollout_context + self.actor_critic.horizon
            > self.model.positions
        ):
            raise UserError(
                "model.positions must cover model.rollout_context plus "
                "actor_critic.horizon."
            )


SIZES: Variants = {
    "full": {},
    "demo": {
        "model.state_size": 128,
        "model.variables": 16,
        "model.classes": 16,
        "model.width": 128,
        "model.head_layers": 1,
        "model.channels": 8,
        "model.heads": 4,
    },
    "smoke": {
        "model.state_size": 16,
        "model.variables": 4,
        "model.classes": 4,
        "model.width": 16,
        "model.head_layers": 1,
        "model.channels": 2,
        "model.bins": 41,
        "model.layers": 1,
        "model.heads": 2,
    },
}
BUDGETS: Variants = {
    "full": {
        "evaluation_episodes": 20,
    },
    "demo": {
        "model.batch_size": 2,
        "model.learning_rate": 0.001,
        "model.prefill": 512,
        "model.update_every": 4,
        "model.rollouts": 16,
        "model.rollout_context": 4,
        "model.acting_context": 8,
        "actor_critic.horizon": 8,
    },
    "smoke": {
        "model.batch_size": 1,
        "model.learning_rate": 0.001,
        "model.prefill": 256,
        "model.update_every": 4,
        "model.rollouts": 4,
        "model.rollout_context": 3,
        "model.acting_context": 4,
        "actor_critic.horizon": 3,
    },
}
