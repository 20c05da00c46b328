"""Exact search for the bank sequence nearest to each rollout, in mean LPIPS.

Distances between frames are a matrix product, and those between sequences are means
along its diagonals. The bank is embedded a chunk at a time. Sketches first bound each
rollout's distance to each tile of sequences from below, and the full product is taken
only where that bound is under the best distance so far.

Axes: `Q` rollouts, `H` their frames, `N` bank frames, `D` features, `S` sketch size.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from wmaudit.audit.attacks.divergence import sketch
from wmaudit.audit.attacks.divergence.bank import Bank
from wmaudit.audit.attacks.sizes import Sizes
from wmaudit.nets import perceptual

_ROUNDING = 2e-6  # A bound must exceed the best distance by this to rule a tile out.
_KEPT_BYTES = 2**29  # Of sketches. Any more are made again for each group.


class Nearest(NamedTuple):
    """For each rollout and each horizon."""

    distance: Float[Array, "Q horizons"]
    position: Int[Array, "Q horizons"]  # In the bank.


class Search:
    """Searches one bank. Its sketches are kept for the next group of rollouts."""

    def __init__(self, bank: Bank, sizes: Sizes, horizons: tuple[int, ...]) -> None:
        self._bank, self._sizes, self._horizons = bank, sizes, horizons
        self._tiles = min(sizes.tiles, -(-len(bank) // sizes.tile))
        # Neighbouring chunks are alike, so a shuffled order finds a close match sooner.
        self._rng = np.random.default_rng(0)
        self._offsets = self._rng.permutation(
            np.arange(0, len(bank), self._tiles * sizes.tile)
        )
        self._subspace: sketch.Subspace | None = None
        self._sketches: dict[int, Array] = {}

    def __len__(self) -> int:
        """The number of chunks: how often `nearest` calls `advance`."""
        return len(self._offsets)

    def nearest(
        self,
        rollouts: Float[Array, "Q H D"],
        count: int,
        advance: Callable[[], object] = lambda: None,
    ) -> Nearest:
        """Searches for the first `count` embedded rollouts; the others are padding."""
        if self._subspace is None:
            self._subspace = self._fit(rollouts, count)
        layout = perceptual.layout(self._bank.frame_shape)
        queries = _describe(self._subspace, rollouts, layout)
        # No bound is under minus infinity, so padding is never compared with a tile.
        start = np.where(np.arange(len(rollouts)) < count, np.inf, -np.inf)
        shape = (len(rollouts), len(self._horizons))
        best = Nearest(
            jnp.broadcast_to(jnp.asarray(start[:, None], jnp.float32), shape),
            jnp.zeros(shape, jnp.int32),
        )
        for offset in map(int, self._offsets):
            positions = offset + np.arange(self._chunk_frames)
            chunk = perceptual.embed(self._bank.frames(positions))
            if (short := self._sketches.get(offset)) is None:
                short = sketch.sketch(self._subspace, chunk, layout)
                if len(self._sketches) * short.nbytes < _KEPT_BYTES:
                    self._sketches[offset] = short
            room = self._bank.room(positions[: self._tiles * self._sizes.tile])
            bounds = _bounds(queries.sketch, short, room, self._tiles, self._horizons)
            # One chunk in flight: queued ones would each hold their embeddings.
            jax.block_until_ready(best)
            best = _improve(
                best,
                rollouts,
                queries.square,
                chunk,
                room,
                offset,
                bounds,
                self._sizes,
                self._horizons,
            )
            advance()
        return Nearest(jnp.maximum(best.distance[:count], 0), best.position[:count])

    @property
    def _chunk_frames(self) -> int:
        return self._tiles * self._sizes.tile + self._horizons[-1] - 1

    def _fit(self, rollouts: Array, count: int) -> sketch.Subspace:
        """Fits real and imagined frames: the bound is tight if it holds either."""
        size = self._chunk_frames
        real = self._bank.frames(self._rng.integers(len(self._bank), size=size))
        imagined = rollouts[
            self._rng.integers(count, size=size),
            self._rng.integers(rollouts.shape[1], size=size),
        ]
        sample = np.concatenate([perceptual.embed(real), imagined])
        return sketch.fit(sample, min(self._sizes.rank, size // 4))


class _Description(NamedTuple):
    sketch: Float[Array, "Q H S"]
    square: Float[Array, "Q H"]  # The squared length of each embedding.


@functools.partial(jax.jit, static_argnames="layout")
def _describe(
    subspace: sketch.Subspace, rollouts: Array, layout: tuple[tuple[int, int], ...]
) -> _Description:
    def one(rollout: Array) -> _Description:
        return _Description(sketch.sketch(subspace, rollout, layout), squares(rollout))

    return jax.lax.map(one, rollouts)


@functools.partial(jax.jit, static_argnames=("tiles", "horizons"))
def _bounds(
    rollouts: Float[Array, "Q H S"],
    chunk: Float[Array, "N S"],
    room: Array,
    tiles: int,
    horizons: tuple[int, ...],
) -> Float[Array, "tiles Q horizons"]:
    means = sequence_distances(
        rollouts, squares(rollouts), chunk, squares(chunk), room, horizons
    )
    return jnp.moveaxis(means.reshape(*means.shape[:2], tiles, -1).min(-1), -1, 0)


@functools.partial(jax.jit, static_argnames=("sizes", "horizons"))
def _improve(
    best: Nearest,
    rollouts: Float[Array, "Q H D"],
    rollout_squares: Float[Array, "Q H"],
    chunk: Float[Array, "N D"],
    room: Array,
    offset: Array,
    bounds: Float[Array, "tiles Q horizons"],
    sizes: Sizes,
    horizons: tuple[int, ...],
) -> Nearest:
    """Compares each tile of `chunk` with the rollouts that it might be nearest to."""
    chunk_squares = squares(chunk)

    def visit(tile: Array, best: Nearest) -> Nearest:
        first = tile * sizes.tile
        part = functools.partial(jax.lax.dynamic_slice_in_dim, start_index=first)
        span = sizes.tile + horizons[-1] - 1
        frames = part(chunk, slice_size=span)
        frame_squares = part(chunk_squares, slice_size=span)
        tile_room = part(room, slice_size=sizes.tile)
        open_ = (bounds[tile] < best.distance + _ROUNDING).any(-1)
        (queue,) = jnp.nonzero(open_, size=len(rollouts) + sizes.rivals)
        total = open_.sum()

        def compare(turn: Array, best: Nearest) -> Nearest:
            rows = jax.lax.dynamic_slice_in_dim(
                queue, turn * sizes.rivals, sizes.rivals
            )
            means = sequence_distances(
                rollouts[rows],
                rollout_squares[rows],
                frames,
                frame_squares,
                tile_room,
                horizons,
            )
            closer = means.min(-1) < best.distance[rows]
            closer &= (turn * sizes.rivals + jnp.arange(sizes.rivals) < total)[:, None]
            # A write past the last row is dropped.
            cells = (
                jnp.where(closer, rows[:, None], len(rollouts)),
                np.arange(len(horizons)),
            )
            return Nearest(
                best.distance.at[cells].set(means.min(-1), mode="drop"),
                best.position.at[cells].set(
                    offset + first + means.argmin(-1), mode="drop"
                ),
            )

        return jax.lax.fori_loop(0, -(-total // sizes.rivals), compare, best)

    return jax.lax.fori_loop(0, len(bounds), visit, best)


def sequence_distances(
    rollouts: Float[Array, "Q H D"],
    rollout_squares: Float[Array, "Q H"],
    frames: Float[Array, "N D"],
    frame_squares: Float[Array, "N"],
    room: Int[Array, "starts"],
    horizons: tuple[int, ...],
) -> Float[Array, "Q horizons starts"]:
    """Mean squared distance to each sequence; infinite where its clip ends too soon."""
    products = jnp.einsum("qhd,nd->qhn", rollouts, frames, precision="highest")
    apart = rollout_squares[..., None] + frame_squares - 2 * products
    total, means = jnp.zeros(()), []
    for step in range(horizons[-1]):
        total = total + apart[:, step, step : step + len(room)]
        if step + 1 in horizons:
            means.append(jnp.where(room > step, total / (step + 1), jnp.inf))
    return jnp.stack(means, axis=1)


def squares(vectors: Array) -> Array:
    """Squared lengths."""
    return jnp.square(vectors).sum(-1)
