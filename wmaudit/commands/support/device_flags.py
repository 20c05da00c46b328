"""The flags that spread one command over several devices and hosts."""

from typing import TYPE_CHECKING

from absl import flags

from wmaudit.core.errors import UserError

if TYPE_CHECKING:
    from jax.sharding import Mesh

_DEVICES = flags.DEFINE_integer(
    "devices",
    None,
    "Devices to use over all hosts; by default one on each.",
    1,
)
_COORDINATOR = flags.DEFINE_string(
    "coordinator",
    None,
    "HOST:PORT of host 0, to run on several hosts.",
)
_HOSTS = flags.DEFINE_integer("hosts", None, "How many hosts run this.", 1)
_HOST_INDEX = flags.DEFINE_integer(
    "host_index",
    None,
    "Which of them this is, from 0.",
    0,
)


def given_device_flags() -> bool:
    return any(flag.present for flag in (_DEVICES, _COORDINATOR, _HOSTS, _HOST_INDEX))


def chosen_mesh() -> "Mesh":
    """Joins the other hosts, if any. Call it before anything else uses JAX."""
    coordinator, hosts, index = _COORDINATOR.value, _HOSTS.value, _HOST_INDEX.value
    if (coordinator, hosts, index) != (None, None, None):
        if coordinator is None or hosts is None or index is None:
            raise UserError(
                "Several hosts need --coordinator, --hosts and --host_index."
            )
        if not coordinator.rpartition(":")[2].isdecimal() or ":" not in coordinator:
            raise UserError(f"--coordinator must be HOST:PORT, not {coordinator!r}.")
        if index >= hosts:
            raise UserError(f"--host_index must be under --hosts, {hosts}.")

        from wmaudit.core.devices import join_hosts

        join_hosts(coordinator, hosts, index)

    from wmaudit.core.devices import choose_mesh

    return choose_mesh(_DEVICES.value)
