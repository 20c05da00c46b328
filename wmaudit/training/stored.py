"""From a run folder to its trained agent, or to its world model alone."""

import jax

from wmaudit.nets.compute import Compute, Params
from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.folder import PathLike, Run, open_run
from wmaudit.training.agent import Agent
from wmaudit.training.build import build_agent
from wmaudit.training.dynamics import Dynamics
from wmaudit.training.programs import state_shapes
from wmaudit.training.windowed import WindowedModel


def load_agent(run: Run) -> tuple[Agent, Params]:
    agent = build_agent(run.config, run.specs)
    like = state_shapes(agent).learner.params
    return agent, jax.device_put(load_part(run.saved(), "params", like))


def load_dynamics(run: Run) -> tuple[Dynamics, Params]:
    """In float32, whatever it was trained in."""
    model = build_agent(run.config, run.specs, compute=Compute()).model
    like = {"world_model": jax.eval_shape(model.init, jax.random.key(0))}
    return model, load_part(run.saved(), "params", like)["world_model"]


def load_model(run: Run | PathLike) -> WindowedModel:
    run = open_run(run)
    return WindowedModel(*load_dynamics(run), run.specs.action)
