"""The one list of agents. Each is loaded by name, so that no part need import it."""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.runs.config import RunConfig

_BUILT_IN = ("dreamer", "storm", "iris")  # Folders of `wmaudit.agents`.

Variants = Mapping[str, Mapping[str, Value]]  # By name, settings by their dotted names.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that a run, a command or a sweep needs to know of an agent."""

    name: str
    # Its `training.agent.Agent` class, or `module:Class` to load JAX only when needed.
    agent: Callable[..., Any] | str
    config: type[RunConfig] = RunConfig
    # The widths and depths of its networks. A preset takes the size of its own name.
    sizes: Variants = dataclasses.field(default_factory=dict)
    # By preset, what it spends: batches, schedules and learning rates.
    budgets: Variants = dataclasses.field(default_factory=dict)
    # By preset, the defaults that differ when it learns from recordings.
    on_recordings: Variants = dataclasses.field(default_factory=dict)
    # Whether it has a deterministic state for the Linear Prior.
    takes_prior: bool = False
    # Of the full preset, for estimates: on two cores, and for 100,000 steps on one GPU.
    cpu_seconds_per_step: float = 0.0
    gpu_hours: float = 0.0
    seeds_share_a_gpu: bool = True  # Whether several are cheaper in one program.

    def build(self, *arguments: Any) -> Any:
        named = self.agent
        return (pkgutil.resolve_name(named) if isinstance(named, str) else named)(
            *arguments
        )


@functools.cache
def recipes() -> dict[str, Recipe]:
    return {n: pkgutil.resolve_name(f"wmaudit.agents.{n}:RECIPE") for n in _BUILT_IN}


def register_agent(recipe: Recipe) -> None:
    """Adds an agent of your own, or replaces it, for the rest of this process."""
    if recipe.name in _BUILT_IN:
        raise UserError(f"{recipe.name} is a built-in agent. Choose another name.")
    recipes()[recipe.name] = recipe


def recipe_of(agent: str) -> Recipe:
    if agent not in recipes():
        raise UserError(
            f"agent must be one of {', '.join(recipes())}, not {agent!r}. One of your own "
            "needs wmaudit.api.register_agent first."
        )
    return recipes()[agent]
