"""A random generator made of two rounds of a keyed hash, for masks and first weights.

JAX's own takes five times the arithmetic, and an IRIS update draws 400 million coins.
It is also slow to compile, and a model's initialisation holds hundreds of copies of it.
On two cores, a `smoke` DreamerV3's first weights take 2.4 s with this and 9.6 s without,
and IRIS's 4.8 s and 12.4 s. That is about a fifth of a cold start.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl
from jaxtyping import Array, PRNGKeyArray


def quick(key: PRNGKeyArray) -> PRNGKeyArray:
    """An ordinary key, as one of this generator. It draws 32 bits at a time."""
    return jax.random.wrap_key_data(jax.random.key_data(key)[-2:], impl=_GENERATOR)


def _hash(key: Array, counter: Array) -> Array:
    return _mix(_mix(counter + key[0]) ^ key[1])


def _mix(bits: Array) -> Array:
    """The finaliser of Appleby's MurmurHash3: every bit affects every other."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _counters(shape: tuple[int, ...]) -> Array:
    return jax.lax.iota(jnp.uint32, math.prod(shape)).reshape(shape)


def _fold_in(key: Array, data: Any) -> Array:
    return jnp.stack([_hash(~key, data), _hash(key[::-1], ~data)], -1)


_GENERATOR = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: jax.random.key_data(jax.random.key(seed, impl="threefry2x32")),
    split=lambda key, shape: _fold_in(key, _counters(shape)),
    random_bits=lambda key, width, shape: _hash(key, _counters(shape)),
    fold_in=_fold_in,  # type: ignore[arg-type]
    name="wmaudit_quick",
    tag="quick",
)
