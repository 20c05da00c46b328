"""The settings that these agents share. The defaults are DreamerV3's, at size S."""

import dataclasses

from wmaudit.core.settings import Settings, setting
from wmaudit.runs.config import RunConfig
from wmaudit.training.actor_critic_config import ActorCriticConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class LatentConfig(Settings):
    state_size: int = setting(
        512, "Width of the deterministic state.", low=1, high=65_536
    )
    variables: int = setting(
        32, "Categorical variables in the latent.", low=1, high=1024
    )
    classes: int = setting(32, "Classes of each variable.", low=2, high=1024)
    width: int = setting(512, "Width of every hidden layer.", low=1, high=16_384)
    head_layers: int = setting(
        2, "Hidden layers of a head, actor or critic.", low=1, high=100
    )
    channels: int = setting(32, "Channels of the first convolution.", low=1, high=2048)
    bins: int = setting(
        255, "Bins of the reward and value distributions.", low=3, high=16_384
    )
    uniform_mix: float = setting(0.01, "Share of uniform in the latents.", high=1)
    free_nats: float = setting(1.0, "Floor of each KL term.")
    dynamics_weight: float = setting(0.5, "Of the KL that trains the prior.")
    representation_weight: float = setting(0.1, "Of the KL that trains the posterior.")
    batch_size: int = setting(16, "Windows in a world-model batch.", low=1, high=4096)
    batch_length: int = setting(64, "Steps in a window.", low=2, high=128)
    learning_rate: float = setting(1e-4, "Adam's step size.")
    adam_epsilon: float = setting(1e-8, "Adam's epsilon.", low=1e-30)
    clip_norm: float = setting(1000.0, "Largest global gradient norm.", low=1e-6)
    prefill: int = setting(1100, "Steps of random play before the first update.")
    update_every: int = setting(1, "Steps from one update to the next.", low=1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class LatentRun(RunConfig):
    model: LatentConfig = dataclasses.field(default_factory=LatentConfig)
    actor_critic: ActorCriticConfig = dataclasses.field(
        default_factory=ActorCriticConfig
    )
