"""Finds the recorded sequence that is nearest to each rollout under made-up actions."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Evidence, Task
from wmaudit.audit.attacks.divergence.bank import Bank
from wmaudit.audit.attacks.divergence.nearest import Search
from wmaudit.audit.protocols.windows import Clip
from wmaudit.audit.result import POLICIES
from wmaudit.nets import perceptual


def search(task: Task) -> Evidence:
    """Rolls each searched window out under each policy, and searches every bank.

    `distance` and `position` are `[W, banks, POLICIES, horizons]`. The first is NaN for
    a window that is not searched.
    """
    model, sample, seed, sizes, progress = task
    windows, banks = sample.windows, list(map(Bank, sample.banks()))
    shape = (len(windows), len(banks), len(POLICIES), len(sample.span.horizons))
    distance, position = np.full(shape, np.nan), np.zeros(shape, np.intp)
    found: Evidence = {"distance": distance, "position": position}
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
    searches = [Search(bank, sizes, sample.span.horizons) for bank in banks]
    width = perceptual.dimensions(banks[0].frame_shape)
    held = jnp.zeros(
        (len(groups[0]) * sizes.batch, sample.span.horizon, width), jnp.float32
    )
    steps = len(jobs) + passes * sum(map(len, searches))
    with progress("divergence", steps) as advance:
        for group in groups:
            count = 0
            for rows, policy in group:
                batch = rollouts.gather([windows[r] for r in rows], sizes.batch, seed)
                imagined = rollouts.imagine(model, batch, POLICIES[policy])
                held = _write(
                    held, perceptual.embed(imagined), count
                ).block_until_ready()
                count += len(rows)
                advance()
            held_rows = np.concatenate([rows for rows, _ in group])
            policies = np.concatenate([np.full(len(rows), p) for rows, p in group])
            for bank, each in enumerate(searches):
                cells = held_rows, bank, policies
                distance[cells], position[cells] = each.nearest(held, count, advance)
    return found


def nearest_clip(task: Task, found: Evidence, window: int, policy: str) -> Clip:
    """The sequence behind a window's score at the longest horizon."""
    cells = window, slice(None), POLICIES.index(policy), -1
    bank = int(found["distance"][cells].argmin())
    position = int(found["position"][cells][bank])
    return Bank(task.sample.banks()[bank]).sequence(position, task.sample.span.horizon)


@functools.partial(jax.jit, donate_argnums=0)
def _write(held: jax.Array, embeddings: jax.Array, row: int) -> jax.Array:
    return jax.lax.dynamic_update_slice_in_dim(held, embeddings, row, axis=0)
