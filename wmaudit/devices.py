"""One program on several devices, and on several hosts that share a file system.

Every host runs the same code, game included. The first host alone writes.
"""

import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from wmaudit.errors import UserError

BATCH = "batch"  # The mesh's one axis.


def join_hosts(coordinator: str, hosts: int, index: int) -> None:
    """Before anything else touches a device. Waits until all the hosts have called it."""
    # That service takes SIGTERM for itself, and the job would never stop to be requeued.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(
        coordinator,
        num_processes=hosts,
        process_id=index,
        cluster_detection_method="deactivate",  # It would give a Slurm task one GPU.
        coordinator_bind_address=coordinator,
        shutdown_timeout_seconds=30,
    )


def choose_mesh(devices: int | None = None) -> Mesh:
    """`devices` in all, as many on each host. By default one on each."""
    # With no NVIDIA device files JAX passes over CUDA, even when it is asked for.
    asked = os.environ.get("JAX_PLATFORMS", "")
    if asked.startswith("cuda,") and jax.default_backend() == "cpu":
        raise UserError(
            f"JAX_PLATFORMS is {asked}, but this job sees no NVIDIA GPU. Ask for one, or "
            "set JAX_PLATFORMS=cpu."
        )
    hosts = jax.process_count()
    each, extra = divmod(devices or hosts, hosts)
    if extra:
        raise UserError(f"--devices={devices} does not divide among {hosts} hosts.")
    chosen = []
    for host in range(hosts):
        found = jax.local_devices(host)
        if len(found) < each:
            raise UserError(
                f"--devices={devices} needs {each} on each host, and JAX finds "
                f"{len(found)} ({found[0].device_kind}). Ask for fewer."
            )
        chosen += found[:each]
    return Mesh(np.array(chosen), (BATCH,))


def everywhere(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def replicate(tree: Any, mesh: Mesh) -> Any:
    """Puts host arrays, the same on every host, on every device."""
    return jax.tree.map(
        lambda x: jax.make_array_from_process_local_data(
            everywhere(mesh), np.asarray(x)
        ),
        tree,
    )


def is_writer() -> bool:
    return jax.process_index() == 0


def from_every_host(values: np.ndarray) -> np.ndarray:
    """Each host's `values`, stacked, bit for bit."""
    if jax.process_count() == 1:
        return values[None]
    raw = multihost_utils.process_allgather(np.frombuffer(values.tobytes(), np.uint8))
    return np.frombuffer(raw.tobytes(), values.dtype).reshape(-1, *values.shape)


def on_writer(work: Callable[[], object]) -> None:
    """The first host does `work`. The others wait for it, and fail if it does."""
    done = False
    try:
        if is_writer():
            work()
        done = True
    finally:
        all_done = from_every_host(np.array(done)).all()
    if not all_done:
        raise UserError("Host 0 has stopped. Its output says why.")
