"""From a config to its world model, and from a run folder to a trained one."""

from collections.abc import Callable
from typing import Any

import jax

from wmaudit.config.run import RunConfig
from wmaudit.models.dreamer.model import Dreamer
from wmaudit.models.dynamics import Dynamics
from wmaudit.models.iris.model import Iris
from wmaudit.models.storm.model import Storm
from wmaudit.models.windows import WindowedModel
from wmaudit.nets.compute import Compute, Params
from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.folder import Run
from wmaudit.runs.recordings import load_recordings

_MODELS: dict[str, Callable[..., Dynamics]] = {
    "dreamer": Dreamer,
    "storm": Storm,
    "iris": Iris,
}


def build_model(config: RunConfig, num_actions: int, compute: Compute) -> Dynamics:
    settings: Any = vars(config)["model"]
    size = config.protocol.frame_size
    return _MODELS[config.agent](settings, num_actions, size, compute)


def load_dynamics(run: Run) -> tuple[Dynamics, Params]:
    """In float32, whatever it was trained in."""
    model = build_model(run.config, run.num_actions, Compute())
    like = {"world_model": jax.eval_shape(model.init, jax.random.key(0))}
    return model, load_part(run.saved(), "params", like)["world_model"]


def load_model(run: Run) -> WindowedModel:
    model, params = load_dynamics(run)
    action_range = load_recordings(run).action_range if run.config.data else None
    return WindowedModel(model, params, action_range)
