"""What every agent promises the training loop and the ledger."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from tests.catch import Catch
from tests.frames import agent_for
from tests.small_agents import ACTIONS, AGENTS, small
from tests.tiny import assert_same_run, stop_at, weights
from wmaudit.data import replay as replays
from wmaudit.runs import play
from wmaudit.runs.folder import open_run
from wmaudit.training.train import train


def go(name, path, watch=lambda status: False, **settings):
    return train({path: small(name, **settings)}, watch, Catch)[0].path


@pytest.fixture(scope="module", params=AGENTS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def whole(name, tmp_path_factory):
    return go(name, tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def stopped(name, tmp_path_factory):
    return go(name, tmp_path_factory.mktemp("stopped"), stop_at(555))


@pytest.fixture
def halfway(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "moved")


def test_resuming_is_exact(name, whole, halfway):
    assert_same_run(go(name, halfway), whole)


@pytest.mark.parametrize("withheld", [True, False])
def test_withheld_steps_change_nothing(name, whole, halfway, withheld):
    steps, ledger = play.load_play(open_run(halfway))
    assert {True, False} == set(ledger.withheld)
    rows = np.flatnonzero(np.repeat(ledger.withheld, 128) == withheld)
    rng = np.random.default_rng(0)
    for column, high in zip(
        steps.columns.values(), (256, ACTIONS, 100, 2, 2), strict=True
    ):
        column[rows] = rng.integers(high, size=column[rows].shape)
    play.save_play(halfway, 0, steps)

    # The checksums cover weights, batch statistics, optimisers and the policy's memory.
    found = open_run(go(name, halfway)).progress().checksums
    same = found == open_run(whole).progress().checksums
    assert same == withheld  # Noise in the members is the control.


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n != "dreamer")) for n in AGENTS],
    scope="module",
)
def test_seeds_train_together_as_they_do_alone(name, tmp_path):
    paths = [tmp_path / "0", tmp_path / "1"]
    settings = {"holdout": 0.0, "steps": 256}
    configs = {p: small(name, seed=int(p.name), **settings) for p in paths}
    train(configs, games=Catch)
    alone = go(name, tmp_path / "alone", seed=1, **settings)
    ours, theirs = (
        np.concatenate([leaf.ravel() for leaf in weights(path)])
        for path in (paths[1], alone)
    )
    # Adam blows up the rounding in gradients that are exactly zero in theory.
    assert np.isclose(ours, theirs, atol=2e-4).mean() > 0.98


def test_a_gpus_programs_lower_for_several_runs(name, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    agent, key = agent_for(small(name), ACTIONS, runs=2), jax.random.PRNGKey(0)
    learner = jax.eval_shape(jax.vmap(agent.init), jnp.stack([key, key]))

    def every_phase(learner):
        for phase in agent.phases:
            replay = replays.empty(200, agent.specs)
            if phase.prepare:
                replay = phase.prepare(learner.params, replay, jnp.int32(200))
            learner, _ = phase.update(learner, phase.sample(replay, key))
        return learner

    exported = jax.export.export(jax.jit(jax.vmap(every_phase)), platforms=["cuda"])
    exported = exported(learner)
    kinds = [(x.shape, x.dtype) for x in jax.tree.leaves(learner)]
    assert [(x.shape, x.dtype) for x in exported.out_avals] == kinds
    assert "bf16" in exported.mlir_module()


def test_an_agent_uses_what_it_is_handed_and_has_a_loss_for_each_example(name):
    examples = []

    def noting(loss, params, batch, key):
        each, found = loss(params, batch, key)
        examples.append({each.shape, *(x.shape[:1] for x in jax.tree.leaves(batch))})
        return jax.tree.map(jnp.zeros_like, params), found

    def stateless(*settings):
        return optax.set_to_zero()

    agent = agent_for(small(name), ACTIONS, gradient=noting, optimiser=stateless)
    key = jax.random.PRNGKey(0)

    def every_phase():
        learner, replay = agent.init(key), replays.empty(200, agent.specs)
        for phase in agent.phases:
            rows = (
                phase.prepare(learner.params, replay, 200) if phase.prepare else replay
            )
            learner, _ = phase.update(learner, phase.sample(rows, key))
        return learner

    assert not jax.tree.leaves(jax.eval_shape(every_phase).optimisers)
    assert len(examples) == {"iris": 3}.get(name, 2)
    assert all(len(shapes) == 1 for shapes in examples)
