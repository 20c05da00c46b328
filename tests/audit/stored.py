"""Run folders with toy play and random weights, written without any training."""

import jax
import numpy as np

from tests.audit import toys
from tests.frames import agent_for, specs_for
from wmaudit.runs.checkpoints import save_checkpoint
from wmaudit.runs.claims import claim_run
from wmaudit.runs.folder import open_run
from wmaudit.runs.play import save_ledger, save_play
from wmaudit.runs.presets import make_config
from wmaudit.runs.progress import Progress

PONG_ACTIONS = 6


def stored_run(path, withheld, seed, **settings):
    steps, ledger = toys.run(withheld, seed=seed)
    config = make_config(
        {
            **{"game": "pong", "preset": "smoke", "protocol.frame_size": toys.SIDE},
            **{"seed": seed, "holdout": float(ledger.holdout), **settings},
        }
    )
    model, rng = (
        agent_for(config, PONG_ACTIONS).model,
        np.random.default_rng(seed),
    )
    weights = jax.tree.map(
        lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(leaf.dtype),
        jax.eval_shape(model.init, jax.random.key(0)),
    )
    played = len(steps.first)
    with claim_run(path, config, specs_for(config, PONG_ACTIONS)):
        save_play(path, 0, steps)
        save_ledger(path, ledger)
        progress = Progress(step=played, played=played)
        save_checkpoint(path, {"params": {"world_model": weights}}, progress)
    return open_run(path)
