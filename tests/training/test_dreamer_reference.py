"""DreamerV3 against figures from its authors' code. The JSON says how they were made."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.training import dreamer_case as case
from wmaudit.nets import categorical

EXPECTED = json.loads(Path(__file__).with_name("dreamer_reference.json").read_text())


@pytest.fixture(scope="module")
def agent():
    """One that takes the likeliest class wherever it would sample."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(categorical, "noise", lambda key, shape, mix: jnp.zeros(shape))
        yield case.make_agent(case.SMALL)


@pytest.fixture(scope="module")
def trained(agent):
    return case.train(agent, case.seeded_learner(agent))


@pytest.mark.parametrize("name", EXPECTED["metrics"])
def test_each_update_has_the_authors_losses(trained, name):
    found = [metrics[name] for metrics in trained[1]]

    assert found == pytest.approx(EXPECTED["metrics"][name], rel=5e-4)


def test_gradients_and_weight_changes_are_the_authors(agent, trained):
    before, after = case.tensors(case.seeded_learner(agent)), case.tensors(trained[0])

    assert after.keys() == EXPECTED["tensors"].keys()
    for name, expected in EXPECTED["tensors"].items():
        # The slow critic starts again from the critic, so it is measured from there.
        change = after[name] - before[name.removeprefix("slow_")]
        # A step of 3e-5 is only some 250 roundings of a float32 weight near 1.
        tolerance = 2e-4 if name.startswith("gradient") else 1e-2
        assert case.fingerprint(name, change) == pytest.approx(
            expected, abs=tolerance * expected[0]
        ), name


def test_acting_chooses_the_authors_actions(agent):
    actions, h = case.play(agent, case.seeded_learner(agent).params)

    assert actions.T.tolist() == EXPECTED["actions"]
    assert case.fingerprint("h", h) == pytest.approx(EXPECTED["last_h"], abs=1e-4)


def test_size_s_has_the_authors_parameter_count():
    learner = jax.eval_shape(case.make_agent({}, 18).init, jax.random.PRNGKey(0))

    assert sum(x.size for x in jax.tree.leaves(learner.params)) == 17_935_252


def test_size_s_starts_at_the_authors_scales():
    learner = jax.jit(case.make_agent({}, 18).init)(case.quick_key())

    for name, x in case.by_name(learner.params).items():
        if name.endswith("kernel"):
            expected = EXPECTED["initial_std"][name]
            assert x.std() == pytest.approx(expected, rel=4 / np.sqrt(x.size)), name
        else:
            assert (x == name.endswith("scale")).all(), name
