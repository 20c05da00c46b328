"""From the few settings that a user gives to a whole config, and back."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wmaudit.config import dreamer, iris, run, storm
from wmaudit.config.fields import Value
from wmaudit.config.games import rom_name
from wmaudit.config.protocol import NO_EMULATOR
from wmaudit.config.run import ADJUSTABLE, RunConfig
from wmaudit.errors import UserError


class AgentSettings(NamedTuple):
    config: type[RunConfig]
    presets: Mapping[str, Mapping[str, Value]]
    cpu_seconds_per_step: float  # Of the full preset on two cores, for an estimate.


AGENTS = {
    "dreamer": AgentSettings(dreamer.DreamerRun, dreamer.PRESETS, 3.9),
    "storm": AgentSettings(storm.StormRun, storm.PRESETS, 6.8),
    "iris": AgentSettings(iris.IrisRun, iris.PRESETS, 100.0),
}

_LONGEST_NAME = 160
_SOURCES = ("game", "env", "data")
# An environment plays as it was made to, and its time limit is no ending.
_OWN_PROTOCOL = NO_EMULATOR | {"frame_skip": 1, "cap_is_terminal": False}


def preset_config(agent: str, preset: str) -> RunConfig:
    if agent not in AGENTS:
        raise UserError(f"agent must be one of {', '.join(AGENTS)}, not {agent!r}.")
    base = AGENTS[agent].config(agent=agent, preset=preset)
    return base.updated({**run.PRESETS[preset], **AGENTS[agent].presets[preset]})


def make_config(values: Mapping[str, Value]) -> RunConfig:
    """The preset that `values` names, with the rest of them, by dotted name, on top."""
    base = preset_config(
        str(values.get("agent", "dreamer")), str(values.get("preset", "full"))
    )
    if unknown := sorted(values.keys() - base.flat().keys()):
        raise UserError(f"{base.agent} has no setting {', '.join(unknown)}.")
    if values.get("converted"):
        raise UserError("--converted is set by experiments.convert. Leave it out.")
    game, env, data = (str(values.get(name, "")) for name in _SOURCES)
    if [game, env, data].count("") != 2:
        raise UserError(
            "Name one thing to train on: --game=krull, --env=ID or --data=PATH."
        )
    if data:
        folder = Path(data).expanduser().resolve()
        game, data = f"recordings:{folder.name}", str(folder)
    else:
        game = env or rom_name(game)
    return with_source(base, game, env, data).updated(
        {name: value for name, value in values.items() if name not in _SOURCES}
    )


def with_source(preset: RunConfig, game: str, env: str, data: str = "") -> RunConfig:
    """The defaults for what is learnt. `game` is its name in folders and reports."""
    own = _OWN_PROTOCOL if env or data else {}
    protocol = {f"protocol.{name}": value for name, value in own.items()}
    return preset.updated({"game": game, "env": env, "data": data, **protocol})


def defaults_of(config: RunConfig) -> RunConfig:
    preset = preset_config(config.agent, config.preset)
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
    name = "-".join(parts)
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def spell(name: str, value: Value) -> str:
    """A setting as its flag is typed, less the dashes."""
    if isinstance(value, bool):
        return name if value else f"no{name}"
    text = f"{name}={value}"
    return text.removesuffix(".0") if isinstance(value, float) else text
