"""STORM (Zhang et al., 2023): a transformer over the categorical latents of frames."""

from wmaudit.agents.storm.settings import BUDGETS, SIZES, StormRun
from wmaudit.runs.registry import Recipe

RECIPE = Recipe(
    name="storm",
    agent="wmaudit.agents.storm.agent:StormAgent",
    config=StormRun,
    sizes=SIZES,
    budgets=BUDGETS,
    takes_prior=True,
    cpu_seconds_per_step=6.8,
    gpu_hours=0.39,  # Measured on an H200.
)
