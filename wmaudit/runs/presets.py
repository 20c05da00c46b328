"""From the few settings that a user gives to a whole config, and back."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.envs.games import rom_name
from wmaudit.envs.protocol import NO_EMULATOR
from wmaudit.runs.config import ADJUSTABLE, BUDGETS, RunConfig
from wmaudit.runs.prior_config import LinearPriorConfig
from wmaudit.runs.registry import recipe_of

_LONGEST_NAME = 160
_SOURCES = ("game", "env", "data")
# An environment plays as it was made to, and its time limit is no ending.
_OWN_PROTOCOL = NO_EMULATOR | {"frame_skip": 1, "cap_is_terminal": False}


def preset_config(agent: str, preset: str, size: str = "") -> RunConfig:
    """A preset is a budget, and unless `size` names another, the size of its name."""
    recipe = recipe_of(agent)
    base = recipe.config(agent=agent, preset=preset, lp=recipe.takes_prior)
    if size and size not in recipe.sizes:
        raise UserError(f"size must be one of {', '.join(recipe.sizes)}, not {size!r}.")
    budget = {**BUDGETS[preset], **recipe.budgets.get(preset, {})}
    return base.updated({**budget, **recipe.sizes.get(size or preset, {})})


def make_config(values: Mapping[str, Value]) -> RunConfig:
    """The preset that `values` names, with the rest of them, by dotted name, on top."""
    agent, preset = (
        str(values.get("agent", "dreamer")),
        str(values.get("preset", "full")),
    )
    size = "" if values.get("size") == preset else str(values.get("size", ""))
    base, values = preset_config(agent, preset, size), {**values, "size": size}
    if unknown := sorted(values.keys() - base.flat().keys()):
        raise UserError(f"{base.agent} has no setting {', '.join(unknown)}.")
    if values.get("converted"):
        raise UserError("--converted is set by `wmaudit convert`. Leave it out.")
    game, env, data = (str(values.get(name, "")) for name in _SOURCES)
    if [game, env, data].count("") != 2:
        raise UserError(
            "Name one thing to train on: --game=krull, --env=ID or --data=PATH."
        )
    if data:
        given = Path(data).expanduser()
        # A file's format shows in its own name, which what it links to may not have.
        named = os.path.isfile(given)  # noqa: PTH113
        folder = given.parent.resolve() / given.name if named else given.resolve()
        game, data = f"recordings:{folder.name}", str(folder)
    else:
        game = env or rom_name(game)
    config = with_source(base, game, env, data).updated(
        {name: value for name, value in values.items() if name not in _SOURCES}
    )
    prior_asked = config.lp or config.linear_prior != LinearPriorConfig()
    if prior_asked and not recipe_of(agent).takes_prior:
        raise UserError(
            f"{agent} has no Linear Prior, since it has no deterministic state.\n"
            "Leave out --lp and --linear_prior.*, or use another --agent."
        )
    return config


def with_source(preset: RunConfig, game: str, env: str, data: str = "") -> RunConfig:
    """The defaults for what is learnt. `game` is its name in folders and reports."""
    own = _OWN_PROTOCOL if env or data else {}
    protocol = {f"protocol.{name}": value for name, value in own.items()}
    tuned = recipe_of(preset.agent).on_recordings.get(preset.preset, {}) if data else {}
    return preset.updated({"game": game, "env": env, "data": data, **protocol, **tuned})


def defaults_of(config: RunConfig) -> RunConfig:
    preset = preset_config(config.agent, config.preset, config.size)
    return with_source(preset, config.game, config.env, config.data)


def differences(config: RunConfig, other: RunConfig) -> dict[str, Value]:
    """The settings of `config` that make it compute something else than `other`."""
    theirs = other.flat()
    return {
        name: value
        for name, value in config.flat().items()
        if name not in ADJUSTABLE and value != theirs.get(name)
    }


def run_name(config: RunConfig) -> str:
    """Such as `dreamer-boxing-seed0-holdout=0-nolp`."""
    changed = differences(config, defaults_of(config))
    parts = [config.agent, re.sub(r"[^\w.-]+", "_", config.game), f"seed{config.seed}"]
    if config.preset != "full":
        parts.append(config.preset)
    parts += [spell(name, value) for name, value in changed.items() if name != "seed"]
    # A camera's or a field's name may hold a slash.
    name = re.sub(r"[/\\[*]", "_", "-".join(parts))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def spell(name: str, value: Value) -> str:
    """A setting as its flag is typed, less the dashes."""
    if isinstance(value, bool):
        return name if value else f"no{name}"
    text = f"{name}={value}"
    return text.removesuffix(".0") if isinstance(value, float) else text
