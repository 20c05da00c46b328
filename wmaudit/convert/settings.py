"""From the authors' `config.yaml` to a config of ours."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import ale_py.roms
import yaml

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value, dotted
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import preset_config, with_source

_HEADS = ("reward_head", "cont_head", "actor", "critic")
_NETWORKS = ("rssm", "encoder", "decoder", *_HEADS)
# Choices that no tensor's shape gives away.
_ARCHITECTURE: dict[str, Any] = {
    **{f"{part}.act": "silu" for part in _NETWORKS},
    **{f"{part}.norm": "layer" for part in _NETWORKS},
    **{f"{part}.inputs": ["deter", "stoch"] for part in ("decoder", *_HEADS)},
    **{f"{part}.resize": "stride" for part in ("encoder", "decoder")},
    **{f"{part}.dist": "symlog_disc" for part in ("reward_head", "critic")},
    **{f"{part}.symlog_inputs": False for part in ("actor", "critic")},
    "cont_head.dist": "binary",
    "decoder.cnn_sigmoid": False,
    "decoder.image_dist": "mse",
    "rssm.action_clip": 1.0,
    "actor_dist_disc": "onehot",
    "task_behavior": "Greedy",
}
_ATARI = {"env.atari.gray": False, "env.atari.lives": "unused", "wrapper.length": 0}
_SAME = {
    "seed": "seed",
    "model.state_size": "rssm.deter",
    "model.variables": "rssm.stoch",
    "model.classes": "rssm.classes",
    "model.width": "rssm.units",
    "model.uniform_mix": "rssm.unimix",
    "model.head_layers": "reward_head.layers",
    "model.bins": "reward_head.bins",
    "model.channels": "encoder.cnn_depth",
    "model.batch_size": "batch_size",
    "model.learning_rate": "model_opt.lr",
    "actor_critic.horizon": "imag_horizon",
    "actor_critic.uniform_mix": "actor.unimix",
}


class Translated(NamedTuple):
    config: RunConfig  # With the default frame size: their file may not give one.
    players: int  # Environments that were played side by side.


def read_settings(path: Path, env: str) -> Translated:
    """`env` is a Gymnasium environment that plays their task, or empty for Atari."""
    with files.reading(path, "Name a log folder of the 2023 DreamerV3."):
        theirs = dotted(yaml.safe_load(path.read_bytes()))
        _require(path, theirs, _ARCHITECTURE)
        game, protocol = (env, {}) if env else _atari(path, theirs)
        base = with_source(preset_config("dreamer", "full"), game, env)
        # They write YAML 1.2, whose 1e-05 PyYAML takes for a string.
        kinds = {name: type(value) for name, value in base.flat().items()}
        same = {ours: kinds[ours](theirs[name]) for ours, name in _SAME.items()}
        fixed = {"converted": True, "lp": False, "holdout": 0.0}
        try:
            config = base.updated(same | protocol | fixed)
        except UserError as error:
            raise UserError(f"{path} cannot be converted: {error}") from None
        return Translated(config, max(1, int(theirs["envs.amount"])))


def _atari(path: Path, theirs: Mapping[str, Any]) -> tuple[str, dict[str, Value]]:
    suite, _, game = theirs["task"].partition("_")
    game = game.replace("james_bond", "jamesbond")
    if suite != "atari" or game not in ale_py.roms.get_all_rom_ids():
        raise UserError(
            f"{path} has the task {theirs['task']}, which is no Atari game.\n"
            "Give --env=ID, a Gymnasium environment that plays it."
        )
    _require(path, theirs, _ATARI)
    noops = max(0, theirs["env.atari.noops"] - 1)
    protocol = {
        "frame_skip": theirs["env.atari.repeat"],
        "sticky": 0.25 * theirs["env.atari.sticky"],
        "resize": {"opencv": "area", "pillow": "nearest"}[theirs["env.atari.resize"]],
        "all_actions": theirs["env.atari.actions"] == "all",
        "max_noops": noops,
        "evaluation_max_noops": noops,
    }
    return game, {f"protocol.{name}": value for name, value in protocol.items()}


def _require(path: Path, theirs: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name, value in wanted.items():
        if name not in theirs:
            raise UserError(
                f"{path} has no {name}, so it is not from the 2023 DreamerV3. "
                "Later releases have another architecture: audit those with --model."
            )
        if theirs[name] != value:
            raise UserError(
                f"{path} has {name}: {theirs[name]!r:.60}, and only {value!r} can be "
                "converted. Audit this model with `wmaudit mia` --model."
            )
