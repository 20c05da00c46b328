"""What Dreamer's loss asks of a GPU, read from its jaxpr."""

import dataclasses

import jax
import jax.numpy as jnp
import pytest

from tests.nets.test_recurrence import shapes_in
from tests.training import dreamer_case as case
from wmaudit.nets.compute import Compute


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_the_gradient_holds_no_copy_of_a_weight_for_each_step(dtype):
    steps = 13
    agent = case.make_agent(case.SMALL | {"model.batch_length": steps})
    model = dataclasses.replace(agent.model, compute=Compute(dtype=dtype))
    params = jax.eval_shape(model.init, case.quick_key())
    batch = case.seeded_batch(agent, 0)

    def loss(params, batch):
        return model.loss(model.compute.cast(params), batch, case.quick_key())[0].mean()

    shapes = set(shapes_in(jax.make_jaxpr(jax.grad(loss))(params, batch)))

    recurrent = jax.tree.leaves([params["cell"], params["posterior"]])
    matrices = [x.shape for x in recurrent if x.ndim == 2]
    assert (steps, 3, agent.config.model.state_size) in shapes
    assert not shapes & {(steps, *m[::order]) for m in matrices for order in (1, -1)}
