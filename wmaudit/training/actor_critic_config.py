"""Settings of the actor-critic on latent states. The defaults are DreamerV3's."""

import dataclasses

from wmaudit.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(Settings):
    horizon: int = setting(15, "Imagined steps in a rollout.", low=1, high=1000)
    discount: float = setting(1 - 1 / 333, "Gamma.", high=1)
    trace: float = setting(0.95, "Lambda of the return.", high=1)
    entropy_bonus: float = setting(3e-4, "Weight of the policy's entropy.")
    uniform_mix: float = setting(0.01, "Share of uniform in the policy.", high=1)
    scale_momentum: float = setting(0.99, "Of the return percentiles.", high=1)
    slow_rate: float = setting(0.02, "How far the slow critic moves.", high=1)
    learning_rate: float = setting(3e-5, "Adam's step size.")
    adam_epsilon: float = setting(1e-5, "Adam's epsilon.", low=1e-30)
    clip_norm: float = setting(100.0, "Largest global gradient norm.", low=1e-6)
    joint_clip: bool = setting(False, "Clip actor and critic together, not each alone.")
    weigh_steps: bool = setting(
        True, "Weigh a step's losses by its discount, and by 0 after an imagined end."
    )
    bootstrap: str = setting(
        "next",
        "Whose value the return mixes in: the next state's, or the current one's.",
        choices=("next", "current"),
    )
    slow_target: str = setting(
        "value",
        "The critic also learns the slow critic's value, or a return built from it.",
        choices=("value", "return"),
    )
    slow_restart: bool = setting(
        True, "The slow critic becomes a copy again after the first update."
    )
    percentiles: str = setting(
        "linear",
        "Of the returns: interpolated, or the sample whose rank is rounded down.",
        choices=("linear", "rank"),
    )
