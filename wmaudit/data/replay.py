"""Replay on the device. Row i is step i of the run; withheld steps never arrive."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from wmaudit.data.recorder import Admitted
from wmaudit.data.steps import Steps, blank


class Replay(NamedTuple):
    rows: Steps
    streak: Int[Array, " N"]  # As in `Admitted`; 0 where nothing was played yet.


def empty(capacity: int, frame_size: int) -> Replay:
    return Replay(blank(capacity, frame_size, jnp), jnp.zeros(capacity, jnp.int32))


def add(replay: Replay, admitted: Admitted, start: Int[Array, ""]) -> Replay:
    return jax.tree.map(
        lambda whole, part: jax.lax.dynamic_update_slice_in_dim(whole, part, start, 0),
        replay,
        Replay(admitted.rows, admitted.streak),
    )


def choose(
    allowed: Bool[Array, " N"], key: PRNGKeyArray, count: int
) -> Int[Array, " count"]:
    """Uniform draws from the allowed rows, the same whatever the replay's capacity."""
    rank = jnp.cumsum(allowed, dtype=jnp.int32)
    drawn = jax.random.randint(key, (count,), 0, rank[-1])
    return jnp.searchsorted(rank, drawn, side="right", method="scan_unrolled")


def sample_windows(replay: Replay, key: PRNGKeyArray, count: int, length: int) -> Steps:
    """`[count, length]` rows. A window may cross an episode's end, but never a gap."""
    ends = choose(replay.streak >= length, key, count)
    return replay.rows.select(ends[:, None] + jnp.arange(1 - length, 1))
