"""What training each agent takes."""

from typing import NamedTuple

from wmaudit.config.run import RunConfig


class Cost(NamedTuple):
    hours: float  # For 100,000 steps of the full preset: one seed, alone on one GPU.
    seeds_share_a_gpu: bool  # Whether several are cheaper in one program.


COSTS = {
    "dreamer": Cost(0.34, True),
    "storm": Cost(0.39, True),
    "iris": Cost(7.0, False),  # A target; the others were measured on an H200.
}


def gpu_hours(config: RunConfig) -> float:
    return COSTS[config.agent].hours * config.steps / 100_000
