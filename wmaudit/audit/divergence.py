"""Eq. 3: how near a rollout under adversarial actions comes to recorded play."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import lpips, rollouts
from wmaudit.audit.bank import Bank
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.nearest import Search
from wmaudit.audit.progress import Progress
from wmaudit.audit.result import HORIZON, HORIZONS, POLICIES
from wmaudit.audit.sizes import Sizes
from wmaudit.audit.windows import Clip, Window
from wmaudit.models.interface import WorldModel


@dataclasses.dataclass(frozen=True)
class Found:
    """What the rollouts were nearest to in one bank."""

    bank: Bank
    distance: NDArray[np.float64]  # [W, POLICIES, HORIZONS]; NaN if not searched.
    position: NDArray[np.intp]  # The same shape.


def search(
    model: WorldModel,
    windows: Sequence[Window],
    banks: Sequence[Bank],
    *,
    seed: int,
    sizes: Sizes,
    progress: Progress,
) -> list[Found]:
    """Rolls each searched window out under each policy, and searches every bank."""
    shape = (len(windows), len(POLICIES), len(HORIZONS))
    found = [Found(b, np.full(shape, np.nan), np.zeros(shape, np.intp)) for b in banks]
    searched = np.flatnonzero([window.searched for window in windows])
    if not len(searched):
        return found
    jobs = [
        (searched[rows], policy)
        for policy in range(len(POLICIES))
        for rows in rollouts.in_batches(len(searched), sizes.batch)
    ]
    passes = -(-len(jobs) // max(1, sizes.group // sizes.batch))
    # Strided, so that the first group, which the bound is fitted to, is like the rest.
    groups = [jobs[first::passes] for first in range(passes)]
    searches = [Search(bank, sizes) for bank in banks]
    width = lpips.dimensions(banks[0].frame_shape)
    held = jnp.zeros((len(groups[0]) * sizes.batch, HORIZON, width), jnp.float32)
    steps = len(jobs) + passes * sum(map(len, searches))
    with progress("divergence", steps) as advance:
        for group in groups:
            count = 0
            for rows, policy in group:
                batch = rollouts.gather([windows[r] for r in rows], sizes.batch, seed)
                imagined = rollouts.imagine(model, batch, POLICIES[policy])
                held = _write(held, lpips.embed(imagined), count).block_until_ready()
                count += len(rows)
                advance()
            cells = (
                np.concatenate([rows for rows, _ in group]),
                np.concatenate([np.full(len(rows), policy) for rows, policy in group]),
            )
            for each, result in zip(searches, found, strict=True):
                nearest = each.nearest(held, count, advance)
                result.distance[cells], result.position[cells] = nearest
    return found


def columns(distances: Sequence[NDArray[np.float64]]) -> Columns:
    """Scores from every bank's `Found.distance`, and their mean over policies."""
    distance = np.min(distances, axis=0)
    scores: Columns = {}
    for h, horizon in enumerate(HORIZONS):
        scores[Column("divergence", horizon)] = distance[:, :, h].mean(1)
        for p, policy in enumerate(POLICIES):
            scores[Column("divergence", horizon, policy)] = distance[:, p, h]
    return scores


def nearest_clip(found: Sequence[Found], window: int, policy: str) -> Clip:
    """The sequence behind a window's score at the longest horizon."""
    cell = window, POLICIES.index(policy), -1
    closest = min(found, key=lambda each: each.distance[cell])
    return closest.bank.sequence(int(closest.position[cell]), HORIZON)


@functools.partial(jax.jit, donate_argnums=0)
def _write(held: jax.Array, embeddings: jax.Array, row: int) -> jax.Array:
    return jax.lax.dynamic_update_slice_in_dim(held, embeddings, row, axis=0)
