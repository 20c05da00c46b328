"""From a config to its agent."""

from collections.abc import Callable

from wmaudit.config.run import RunConfig
from wmaudit.models.stored import build_model
from wmaudit.nets.compute import Compute
from wmaudit.training.agent import Agent
from wmaudit.training.agents.dreamer import DreamerAgent
from wmaudit.training.agents.iris import IrisAgent
from wmaudit.training.agents.storm import StormAgent

_AGENTS: dict[str, Callable[..., Agent]] = {
    "dreamer": DreamerAgent,
    "storm": StormAgent,
    "iris": IrisAgent,
}


def build_agent(config: RunConfig, num_actions: int, runs: int = 1) -> Agent:
    """`runs` says how many will share its programs, which only affects speed."""
    model = build_model(
        config, num_actions, Compute.for_machine(config.precision, runs)
    )
    return _AGENTS[config.agent](config, model)
