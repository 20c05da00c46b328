"""Run folders with seeded weights and a chosen threshold, written without training."""

import jax
import numpy as np

from tests.frames import agent_for, specs_for
from tests.small_agents import small
from wmaudit.runs.checkpoints import save_checkpoint
from wmaudit.runs.claims import claim_run
from wmaudit.runs.folder import open_run
from wmaudit.runs.progress import Progress
from wmaudit.training.linear_prior import Moments
from wmaudit.training.programs import state_shapes
from wmaudit.training.writer import checkpoint_parts

# Mean 2 and deviation 1, at half weight.
MOMENTS, THRESHOLD = Moments(*np.float32([1, 2.5, 0, 0.5])), 3.0


def stored_run(path, agent, actions=3, moments=MOMENTS, **settings):
    config, rng = (
        small(agent, **{"protocol.frame_size": 16}, **settings),
        np.random.default_rng(0),
    )
    state = jax.tree.map(
        lambda leaf: rng.uniform(0, 0.3, leaf.shape).astype(leaf.dtype),
        state_shapes(agent_for(config, actions)),
    )
    if config.lp:
        state.learner.statistics["linear_prior"] = moments
    with claim_run(path, config, specs_for(config, actions)):
        save_checkpoint(path, checkpoint_parts(state), Progress(step=1, played=1))
    return open_run(path)
