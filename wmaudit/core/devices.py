"""One program on several devices, and on several hosts that share a file system.

Every host runs the same code, game included. The first host alone writes.
"""

import ipaddress
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from wmaudit.core.errors import UserError

BATCH = "batch"  # The mesh's one axis.
_ASK_SECONDS = 2  # Between hosts, one of which works. Gloo gives up on a wait of 30.


def join_hosts(coordinator: str, hosts: int, index: int) -> None:
    """Before anything else touches a device. Waits until all the hosts have called it."""
    # That service takes SIGTERM for itself, and the job would never stop to be requeued.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(
        coordinator,
        num_processes=hosts,
        process_id=index,
        cluster_detection_method="deactivate",  # It would give a Slurm task one GPU.
        coordinator_bind_address=_where_to_listen(coordinator),
        shutdown_timeout_seconds=30,
    )


def _where_to_listen(coordinator: str) -> str | None:
    """At the address that the others are given. None leaves it to JAX: every interface.

    Debian resolves a host's own name to loopback, where no other host would find it.
    """
    host = coordinator.rpartition(":")[0].strip("[]")
    if "JAX_COORDINATOR_BIND_ADDRESS" in os.environ:
        return None
    try:
        found = {str(each[4][0]) for each in socket.getaddrinfo(host, None)}
    except OSError:
        raise UserError(f"--coordinator names {host}, which cannot be found.") from None
    local = all(ipaddress.ip_address(address).is_loopback for address in found)
    return None if local and host not in {"localhost", *found} else coordinator


def share_gpu() -> None:
    """Before JAX first uses it. It would take 75% of the memory, which a model needs."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def check_platform() -> None:
    """Refuses to go on without a GPU that `JAX_PLATFORMS` asks for."""
    asked = os.environ.get("JAX_PLATFORMS", "")
    try:
        found = jax.default_backend()
    except RuntimeError as error:
        raise UserError(f"JAX cannot start. {error}") from None
    except AssertionError:  # It was left with no platform at all.
        found = None
    # With no NVIDIA device files JAX passes over CUDA, even when it is asked for.
    if asked.startswith("cuda") and found != "gpu":
        raise UserError(
            f"JAX_PLATFORMS is {asked}, but this job sees no NVIDIA GPU. Ask for one, or "
            "set JAX_PLATFORMS=cpu."
        )


def choose_mesh(devices: int | None = None) -> Mesh:
    """`devices` in all, as many on each host. By default one on each."""
    check_platform()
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
    """The first host does `work`. The others wait, however long, and fail if it does."""
    if jax.process_count() == 1:
        work()
        return
    over, done = threading.Event(), threading.Event()

    def all_done() -> bool:
        while True:
            state = np.array([over.wait(_ASK_SECONDS), done.is_set()])
            ended, succeeded = from_every_host(state).T
            if ended.all():
                return bool(succeeded.all())

    with ThreadPoolExecutor(1) as thread:
        agreed = thread.submit(all_done)
        try:
            if is_writer():
                work()
            done.set()
        finally:
            over.set()
    if not agreed.result():
        raise UserError("Host 0 has stopped. Its output says why.")
