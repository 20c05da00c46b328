"""DreamerV3's settings: size S as released in 2023, and two smaller presets."""

import dataclasses

from wmaudit.agents.latent.settings import LatentConfig, LatentRun
from wmaudit.core.errors import UserError
from wmaudit.core.settings import setting
from wmaudit.runs.registry import Variants


@dataclasses.dataclass(frozen=True, kw_only=True)
class DreamerConfig(LatentConfig):
    probe_weight: float = setting(
        0.0, "Of a linear probe's loss, which keeps the latent from collapsing."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class DreamerRun(LatentRun):
    model: DreamerConfig = dataclasses.field(default_factory=DreamerConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.protocol.keep_final_frame:
            raise UserError(
                "dreamer learns a reward from the frame that it arrives with. "
                "Leave out --noprotocol.keep_final_frame."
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
    },
    "smoke": {
        "model.state_size": 16,
        "model.variables": 4,
        "model.classes": 4,
        "model.width": 16,
        "model.head_layers": 1,
        "model.channels": 2,
        "model.bins": 41,
    },
}
BUDGETS: Variants = {
    "full": {},
    "demo": {
        "model.batch_size": 4,
        "model.batch_length": 32,
        "model.learning_rate": 0.001,
        "model.prefill": 512,
        "model.update_every": 4,
        "actor_critic.horizon": 8,
    },
    "smoke": {
        "model.batch_size": 4,
        "model.batch_length": 8,
        "model.learning_rate": 0.001,
        "model.prefill": 256,
        "model.update_every": 4,
        "actor_critic.horizon": 3,
    },
}
# A fixed camera sees a few small things move, and a short run would learn only the
# background. The lower clip keeps the first gradients from slowing Adam for long.
ON_RECORDINGS: Variants = {
    "demo": {"model.probe_weight": 1.0, "model.clip_norm": 100.0},
}
