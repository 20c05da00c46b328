"""From a run folder or an export to its trained agent, or to its world model alone."""

import jax
import numpy as np

from wmaudit.nets.compute import Compute, Params
from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.export import exported_networks, load_weights
from wmaudit.runs.folder import Export, PathLike, Run, open_run
from wmaudit.training.agent import Agent
from wmaudit.training.build import build_agent
from wmaudit.training.dynamics import Dynamics
from wmaudit.training.linear_prior import LinearPrior, Moments
from wmaudit.training.programs import state_shapes
from wmaudit.training.windowed import WindowedModel


def load_agent(run: Run) -> tuple[Agent, Params]:
    agent = build_agent(run.config, run.specs)
    like = state_shapes(agent).learner.params
    return agent, jax.device_put(_load_params(run, like))


def load_dynamics(run: Run) -> tuple[Dynamics, Params]:
    """In float32, whatever it was trained in."""
    model = build_agent(run.config, run.specs, compute=Compute()).model
    like = {"world_model": jax.eval_shape(model.init, jax.random.key(0))}
    return model, _load_params(run, like)["world_model"]


def load_model(run: Run | PathLike) -> WindowedModel:
    run = open_run(run)
    return WindowedModel(*load_dynamics(run), run.specs.action)


def load_threshold(run: Run) -> float | None:
    """The Linear Prior's. None if the run has no prior, or has made no update yet."""
    if isinstance(run, Export):
        return run.threshold
    if not run.config.lp:
        return None
    like = {"learner": {"statistics": {"linear_prior": Moments(*np.zeros(4))}}}  # type: ignore[arg-type]
    stored = load_part(run.saved(), "training", like)
    moments = stored["learner"]["statistics"]["linear_prior"]
    prior = LinearPrior(run.config.linear_prior)
    return float(prior.threshold(moments)) if moments.weight else None


def _load_params(run: Run, like: Params) -> Params:
    if isinstance(run, Export):
        return load_weights(run, exported_networks(like, run.config))
    return load_part(run.saved(), "params", like)
