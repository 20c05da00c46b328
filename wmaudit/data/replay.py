"""Replay on the device. Row i is step i of the run; withheld steps never arrive."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from wmaudit.core.specs import Specs
from wmaudit.data.recorder import Admitted
from wmaudit.data.steps import Steps, blank


class Replay(NamedTuple):
    rows: Steps
    streak: Int[Array, " N"]  # As in `Admitted`; 0 where nothing was played yet.


class Segments(NamedTuple):
    rows: Steps  # [B, T]
    valid: Bool[Array, "B T"]  # The others are padding, and mean nothing.


def empty(capacity: int, specs: Specs) -> Replay:
    return Replay(blank(capacity, specs, jnp), jnp.zeros(capacity, jnp.int32))


def add(replay: Replay, admitted: Admitted, start: Int[Array, ""]) -> Replay:
    return _write(replay, Replay(admitted.rows, jnp.asarray(admitted.streak)), start)


def choose(
    allowed: Bool[Array, " N"], key: PRNGKeyArray, count: int
) -> Int[Array, " count"]:
    """Uniform draws from the allowed rows, the same whatever the replay's capacity."""
    rank = jnp.cumsum(allowed, dtype=jnp.int32)
    drawn = jax.random.randint(key, (count,), 0, rank[-1])
    return _first_above(rank, drawn)


def sample_windows(replay: Replay, key: PRNGKeyArray, count: int, length: int) -> Steps:
    """`[count, length]` rows. A window may cross an episode's end, but never a gap."""
    ends = choose(replay.streak >= length, key, count)
    return replay.rows.select(ends[:, None] + jnp.arange(1 - length, 1))


def sample_segments(
    replay: Replay, key: PRNGKeyArray, count: int, offsets: range
) -> Segments:
    """Draws an episode, then a row of it, and takes the rows at `offsets` from that one.

    Those in another episode or beyond a gap are padding. Whether an episode opened in
    a gap is withheld too, so the draw counts its rest to the episode before.
    """
    keys, member = jax.random.split(key), replay.streak > 0
    rank = jnp.cumsum(member, dtype=jnp.int32)
    episode = jnp.cumsum(member & (replay.rows.first | (rank == 1)), dtype=jnp.int32)
    drawn = jax.random.randint(keys[0], (count,), 0, episode[-1])
    opens, next_opens = _first_above(episode, jnp.stack([drawn, drawn + 1]))
    drawn = jax.random.randint(keys[1], (count,), rank[opens] - 1, rank[next_opens - 1])
    row = _first_above(rank, drawn)[:, None]
    index = (row + jnp.array(offsets)).clip(0, len(rank) - 1)
    unbroken = replay.streak[index] == replay.streak[row] + jnp.array(offsets)
    valid = member[index] & unbroken & (episode[index] == episode[row])
    return Segments(jax.tree.map(lambda x: x[index], replay.rows), valid)


def map_frames(
    function: Callable[[Array], Any], replay: Replay, rows: Int[Array, ""], chunk: int
) -> Replay:
    """With `function` of its first `rows` frames in their place, `chunk` at a time."""
    frames = replay.rows.frame
    chunk = min(chunk, len(frames))

    def one_chunk(index: Array, results: Any) -> Any:
        start = index * chunk  # Both slices shift a last one back to fit.
        found = function(jax.lax.dynamic_slice_in_dim(frames, start, chunk))
        return _write(results, found, start)

    shapes = jax.eval_shape(function, frames)
    results = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)
    results = jax.lax.fori_loop(0, -(-rows // chunk), one_chunk, results)
    return replay._replace(rows=replay.rows.with_frame(results))


def _write(whole: Any, part: Any, start: Array) -> Any:
    return jax.tree.map(
        lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, start, 0),
        whole,
        part,
    )


def _first_above(ascending: Array, values: Array) -> Array:
    return jnp.searchsorted(ascending, values, side="right", method="scan_unrolled")
