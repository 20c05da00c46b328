"""Runs small enough to train in a test, and a way to compare them."""

import dataclasses

import jax
import numpy as np

from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.folder import open_run
from wmaudit.runs.play import load_play
from wmaudit.runs.presets import make_config
from wmaudit.training.build import build_agent
from wmaudit.training.programs import state_shapes

SETTINGS = {
    "game": "pong",
    "preset": "smoke",
    "steps": 700,
    "protocol.frame_size": 8,
    "model.prefill": 100,
    "save_every_seconds": 1e6,
}


def tiny(**settings):
    return make_config(SETTINGS | settings)


def stop_at(step):
    return lambda status: status.step == step


def weights(path):
    run = open_run(path)
    like = state_shapes(build_agent(dataclasses.replace(run.config, seed=0), run.specs))
    return jax.tree.leaves(load_part(run.saved(), "params", like.learner.params))


def assert_same_run(path, other):
    """The checksums in a run's progress cover every array of its checkpoint."""
    run, twin = open_run(path), open_run(other)
    assert run.progress() == twin.progress()
    lines = (path / "metrics.jsonl").read_text()
    assert "loss/" in lines
    assert lines == (other / "metrics.jsonl").read_text()
    (steps, ledger), (twin_steps, twin_ledger) = load_play(run), load_play(twin)
    assert ledger == twin_ledger
    for column, twin_column in zip(
        steps.columns.values(), twin_steps.columns.values(), strict=True
    ):
        np.testing.assert_array_equal(column, twin_column)
