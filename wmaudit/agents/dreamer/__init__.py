"""DreamerV3, as Hafner et al. released it in 2023."""

from wmaudit.agents.dreamer.settings import BUDGETS, ON_RECORDINGS, SIZES, DreamerRun
from wmaudit.runs.registry import Recipe

RECIPE = Recipe(
    name="dreamer",
    agent="wmaudit.agents.dreamer.agent:DreamerAgent",
    config=DreamerRun,
    sizes=SIZES,
    budgets=BUDGETS,
    on_recordings=ON_RECORDINGS,
    takes_prior=True,
    cpu_seconds_per_step=3.9,
    gpu_hours=0.34,  # Measured on an H200.
)
