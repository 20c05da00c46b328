"""Named networks whose weights lie side by side in one dict."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from wmaudit.nets.compute import Compute, Params
from wmaudit.nets.quick_keys import quick


class Parts(NamedTuple):
    # Each module, and the shapes of its inputs.
    networks: Mapping[str, tuple[Any, ...]]
    compute: Compute

    def variables(self, key: PRNGKeyArray) -> dict[str, Any]:
        """Each network's Flax collections."""
        keys = jax.random.split(quick(key), len(self.networks))
        return {
            name: module.init(key, *map(jnp.zeros, shapes))
            for key, (name, (module, *shapes)) in zip(
                keys, self.networks.items(), strict=True
            )
        }

    def init(self, key: PRNGKeyArray) -> Params:
        return {name: each["params"] for name, each in self.variables(key).items()}

    def apply(self, params: Params, name: str, *inputs: Any, **options: Any) -> Any:
        module = self.networks[name][0]
        return module.apply({"params": params[name]}, *inputs, **options)

    def convolve(self, params: Params, name: str, x: Array) -> Array:
        """`apply`, for a network that is mostly convolutions."""
        network = self.compute.convolutional(lambda p, x: self.apply(p, name, x))
        return network({name: params[name]}, x)
