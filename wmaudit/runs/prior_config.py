"""The Linear Prior's settings. The defaults are its paper's, where that gives one."""

import dataclasses

from wmaudit.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class LinearPriorConfig(Settings):
    weight: float = setting(0.1, "Beta: weight of the consistency loss.")
    window: int = setting(
        32, "K: future states that each projection must fit.", low=1, high=4096
    )
    decay: float = setting(0.5, "Offset i weighs exp(-decay * i), normalised.")
    layers: int = setting(1, "1 is the linear map; more make an MLP.", low=1, high=16)
    min_std: float = setting(0.01, "Floor of the projection's deviation.", low=1e-3)
    threshold: str = setting(
        "deviations",
        "Flag past mean + sensitivity * std of real scores, or past their quantile.",
        choices=("deviations", "quantile"),
    )
    sensitivity: float = setting(1.0, "k: standard deviations before rejection.")
    false_alarms: float = setting(
        0.05, "Share of real transitions above a quantile threshold.", high=1
    )
    momentum: float = setting(0.99, "Of the threshold's moving averages.", high=0.9999)
    mask: str = setting(
        "flagged",
        "What the critic skips: flagged transitions, as many at random, or none.",
        choices=("flagged", "random", "none"),
    )
