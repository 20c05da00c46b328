"""From a config to its agent, with all that the agent is handed."""

import dataclasses
from typing import Any

from wmaudit.core.specs import Specs
from wmaudit.data.samplers import FromReplay, FromTable
from wmaudit.nets.compute import Compute
from wmaudit.runs.config import RunConfig
from wmaudit.runs.registry import recipe_of
from wmaudit.training.agent import Agent
from wmaudit.training.linear_prior import LinearPrior
from wmaudit.training.toolkit import Toolkit


def build_agent(config: RunConfig, specs: Specs, runs: int = 1, **handed: Any) -> Agent:
    """`handed` replaces fields of the toolkit. `runs` share its programs, for speed."""
    toolkit = Toolkit(
        samplers=FromReplay() if config.plays else FromTable(),
        prior=LinearPrior(config.linear_prior) if config.lp else None,
        compute=Compute.for_machine(config.precision, runs),
    )
    toolkit = dataclasses.replace(toolkit, **handed)
    return recipe_of(config.agent).build(config, specs.normalised(), toolkit)
