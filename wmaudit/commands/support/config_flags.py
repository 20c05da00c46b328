"""A flag for every setting of every agent."""

from collections.abc import Callable
from typing import Any

from absl import flags

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.runs.presets import preset_config
from wmaudit.runs.registry import recipes

_MOST_SEEDS = 256
_DEFINE: dict[type, Callable[..., flags.FlagHolder]] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def define_config_flags() -> Callable[[], dict[str, Value]]:
    """Returns a function that gives the settings that were typed, by dotted name."""
    described: dict[str, Any] = {}
    defaults: dict[str, dict[str, Value]] = {}
    for agent in recipes():
        for name, field, value in preset_config(agent, "full").walk():
            described.setdefault(name, field)
            defaults.setdefault(name, {})[agent] = value
    holders = {
        name: _DEFINE[type(field.default)](
            name,
            None,
            _help(field.metadata, defaults[name]),
        )
        for name, field in described.items()
    }
    return lambda: {
        name: holder.value
        for name, holder in holders.items()
        if holder.value is not None
    }


def parse_seeds(typed: list[str]) -> list[int]:
    if not typed or not all(seed.isdecimal() for seed in typed):
        raise UserError("--seeds takes whole numbers between commas, as in 0,1,2.")
    if len(typed) > _MOST_SEEDS:
        raise UserError(f"--seeds takes at most {_MOST_SEEDS}, not {len(typed):,}.")
    return [int(seed) for seed in typed]


def _help(metadata: Any, defaults: dict[str, Value]) -> str:
    choices = f" <{'|'.join(metadata['choices'])}>" if metadata["choices"] else ""
    values = set(defaults.values())
    if all(agent == value for agent, value in defaults.items()):  # It is --agent.
        choices, default = f" <{'|'.join(defaults)}>", next(iter(defaults))
    elif len(values) == 1 and len(defaults) == len(recipes()):
        default = f"{values.pop()}"
    else:
        default = ", ".join(f"{agent}: {value}" for agent, value in defaults.items())
    return metadata["help"] + choices + (f" ({default})" if default else "")
