"""Compiles each update for an H100, which takes JAX's CUDA plugin and no device."""

import importlib.util
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh

from wmaudit.benchmark.hlo import count_kernels
from wmaudit.benchmark.stand_in import atari_specs
from wmaudit.core.devices import BATCH
from wmaudit.core.errors import UserError
from wmaudit.data import replay
from wmaudit.nets.compute import as_on_a_gpu
from wmaudit.runs.config import RunConfig
from wmaudit.training.build import build_agent
from wmaudit.training.programs import lower_update, stacked_shapes, state_shapes

# NVIDIA's figures for the SXM5 card, as XLA's GpuTargetConfigProto.
_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  memory_bandwidth: 3352320000000  device_memory_size: 85000000000
}
"""


def on_an_h100(config: RunConfig) -> dict[str, float]:
    """Each phase's kernels and scratch memory. Nothing is tuned, as it would be on one."""
    if not importlib.util.find_spec("jax_plugins"):
        raise UserError(
            "The kernels case needs JAX's CUDA plugin: pip install 'wmaudit[cuda]'."
        )
    target = topologies.get_topology_desc(
        "h100", "cuda", target_config=_H100, topology="1x1x1"
    )
    mesh, figures = Mesh(np.array(target.devices), (BATCH,)), {}
    with as_on_a_gpu():
        agent = build_agent(config, atari_specs(config))
        (params, *_), _, key = state_shapes(agent)
        for phase in agent.phases:
            rows = jax.eval_shape(lambda: replay.empty(config.steps, agent.specs))
            if phase.prepare:
                rows = jax.eval_shape(phase.prepare, params, rows, np.int32(0))
            batch = jax.tree.map(
                lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype),
                jax.eval_shape(phase.sample, rows, key),
            )
            learner, constants = (
                stacked_shapes(agent, 1).learner,
                jax.eval_shape(phase.constants),
            )
            program = lower_update(phase, learner, batch, constants, mesh).compile()
            memory: Any = program.memory_analysis()
            figures[f"{phase.name} (kernels)"] = float(
                count_kernels(program.as_text() or "")
            )
            figures[f"{phase.name}, scratch (GB)"] = memory.temp_size_in_bytes / 1e9
    return figures
