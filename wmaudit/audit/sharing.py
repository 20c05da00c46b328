"""Shares an audit's windows among devices. A score never depends on other windows."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from wmaudit.audit.columns import Columns
from wmaudit.audit.divergence import Found
from wmaudit.audit.progress import Progress, silent
from wmaudit.audit.samples import Sample
from wmaudit.audit.scoring import score_sample
from wmaudit.devices import from_every_host
from wmaudit.models.interface import WorldModel


def score_on(
    mesh: Mesh | None,
    model: WorldModel,
    sample: Sample,
    chosen: Sequence[str],
    *,
    progress: Progress,
    **options: Any,
) -> tuple[Columns, list[Found]]:
    """As `score_sample`, with a thread for each of this host's devices."""
    if mesh is None or mesh.size == 1:
        return score_sample(model, sample, chosen, progress=progress, **options)
    count = len(sample.windows)
    shares = np.resize(np.arange(count), (mesh.size, -(-count // mesh.size)))

    def score(device: Any) -> tuple[Columns, list[Found]]:
        rows = shares[list(mesh.devices).index(device)]
        share = dataclasses.replace(sample, windows=[sample.windows[r] for r in rows])
        shown = progress if device == mesh.local_devices[0] else silent
        with jax.default_device(device):
            return score_sample(model, share, chosen, progress=shown, **options)

    def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(from_every_host(np.concatenate(parts)))[:count]

    with ThreadPoolExecutor(len(mesh.local_devices)) as pool:
        columns, found = zip(*pool.map(score, mesh.local_devices), strict=True)
    scores = {name: joined([each[name] for each in columns]) for name in columns[0]}
    return scores, [
        Found(
            parts[0].bank,
            joined([part.distance for part in parts]),
            joined([part.position for part in parts]),
        )
        for parts in zip(*found, strict=True)
    ]
