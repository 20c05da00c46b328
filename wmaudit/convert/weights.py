"""Where each of our tensors lies among the authors'."""

import collections
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.core.errors import UserError
from wmaudit.nets.compute import Params

_RENAMED = (
    (r"^world_model/", "wm/"),
    (r"^actor/", "task_behavior/ac/actor/"),
    (r"^critic/", "task_behavior/critic/net/"),
    (r"^wm/reward/", "wm/rew/"),
    (r"^wm/continue/", "wm/cont/"),
    (r"/(enc|dec)oder/conv(\d+)/", r"/\1/cnn/s\2res/"),
    (r"/(enc|dec)oder/norm(\d+)/", r"/\1/cnn/s\2res/norm/"),
    (r"/decoder/stem/", "/dec/cnn/in/"),
    (r"/decoder/out[/_]", "/dec/cnn/s{last}res/"),
    (r"/initial_h", "/rssm/initial"),
    (r"/(cell/from_z|action_term)/", "/rssm/img_in/"),
    (r"/cell/input_norm/", "/rssm/img_in/norm/"),
    (r"/cell/gates/", "/rssm/gru/"),
    (r"/cell/gates_norm/", "/rssm/gru/norm/"),
    (r"/prior/out/", "/rssm/img_stats/"),
    (r"/posterior/out/", "/rssm/obs_stats/"),
    (r"/prior/(from_h/)?", "/rssm/img_out/"),
    (r"/(posterior/(from_h/)?|frame_term/)", "/rssm/obs_out/"),
    (r"/layer(\d+)/(linear/)?", r"/h\1/"),
    (r"/out/", "/dist_out/out/"),
)
_NETWORKS = re.compile(
    r"agent/(wm/(enc|dec|rssm|rew|cont)|task_behavior/(ac/actor|critic/net))/"
)
_ACTOR_BIAS = "agent/task_behavior/ac/actor/dist_out/out/bias"
_CURE = "Audit this model with `wmaudit mia` --model."


def convert_weights(
    path: Path, theirs: Mapping[str, np.ndarray], like: Params
) -> Params:
    """Their arrays, read from `path`, in the structure and shapes of `like`."""
    named = {
        jax.tree_util.keystr(key, simple=True, separator="/"): leaf
        for key, leaf in jax.tree.leaves_with_path(like)
    }
    last = sum("/decoder/conv" in name for name in named)
    parts = collections.defaultdict(list)
    # We keep two of their maps in parts; the action's and the frame's rows come last.
    for name in sorted(named, key=lambda name: "_term/" in name):
        parts[_their_name(name, last)].append(name)
    if extra := sorted(set(filter(_NETWORKS.match, theirs)) - parts.keys()):
        raise UserError(
            f"{path} has the tensor {extra[0]}, and only pixel inputs, discrete actions "
            f"and heads of one size can be converted.\n{_CURE}"
        )
    choices, offered = theirs.get(_ACTOR_BIAS), named["actor/out/bias"].size
    if choices is not None and choices.size != offered:
        raise UserError(
            f"{path} chooses among {choices.size} actions, and the game has {offered}."
            "\nGive --env an environment with the actions that it was trained on."
        )
    ours: dict[str, Any] = {}
    for name, names in parts.items():
        rows = np.cumsum([len(named[each]) for each in names])
        shape = (int(rows[-1]), *named[names[0]].shape[1:])
        tensor = _checked(path, theirs, name, shape)
        ours |= zip(names, np.split(tensor, rows[:-1]), strict=True)
    return jax.tree.unflatten(jax.tree.structure(like), [ours[name] for name in named])


def _their_name(name: str, last: int) -> str:
    for pattern, replacement in _RENAMED:
        name = re.sub(pattern, replacement.format(last=last), name)
    return f"agent/{name}"


def _checked(
    path: Path, theirs: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]
) -> np.ndarray:
    if name not in theirs:
        raise UserError(f"{path} has no tensor {name}: unknown architecture.\n{_CURE}")
    tensor = theirs[name]
    if "/dec/" in name and tensor.ndim == 4:  # Theirs is [4, 4, out, in].
        tensor = tensor.swapaxes(2, 3)
    if tensor.shape != shape:
        raise UserError(
            f"{path} has {name} of shape {tensor.shape}, where its config.yaml and "
            f"its game call for {shape}: unknown architecture.\n{_CURE}"
        )
    if not np.isfinite(tensor).all():
        raise UserError(f"{path} has NaN or infinity in {name}: that run diverged.")
    return tensor.astype(np.float32, order="C")
