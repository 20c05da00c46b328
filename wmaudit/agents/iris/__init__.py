"""IRIS (Micheli et al., 2023): a transformer over the discrete tokens of frames."""

from wmaudit.agents.iris.settings import BUDGETS, SIZES, IrisRun
from wmaudit.runs.registry import Recipe

RECIPE = Recipe(
    name="iris",
    agent="wmaudit.agents.iris.agent:IrisAgent",
    config=IrisRun,
    sizes=SIZES,
    budgets=BUDGETS,
    cpu_seconds_per_step=100.0,
    gpu_hours=7.0,  # A target, which has not been measured.
    seeds_share_a_gpu=False,
)
