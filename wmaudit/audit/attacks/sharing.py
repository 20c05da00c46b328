"""Shares an audit's windows among devices. A score never depends on other windows."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from wmaudit.audit.attacks.base import Attack, Evidence, Task
from wmaudit.audit.attacks.columns import Columns
from wmaudit.audit.attacks.scoring import score_sample
from wmaudit.core.devices import from_every_host
from wmaudit.core.progress import silent


def score_on(
    mesh: Mesh | None, task: Task, attacks: Sequence[Attack]
) -> tuple[Columns, dict[str, Evidence]]:
    """As `score_sample`, with a thread for each of this host's devices."""
    if mesh is None or mesh.size == 1:
        return score_sample(task, attacks)
    windows = task.sample.windows
    count = len(windows)
    shares = np.resize(np.arange(count), (mesh.size, -(-count // mesh.size)))

    def score(device: Any) -> tuple[Columns, dict[str, Evidence]]:
        rows = shares[list(mesh.devices).index(device)]
        share = dataclasses.replace(task.sample, windows=[windows[r] for r in rows])
        shown = task.progress if device == mesh.local_devices[0] else silent
        with jax.default_device(device):
            return score_sample(task._replace(sample=share, progress=shown), attacks)

    def joined(*parts: np.ndarray) -> np.ndarray:
        return np.concatenate(from_every_host(np.concatenate(parts)))[:count]

    with ThreadPoolExecutor(len(mesh.local_devices)) as pool:
        columns, evidence = zip(*pool.map(score, mesh.local_devices), strict=True)
    scores = {name: joined(*(each[name] for each in columns)) for name in columns[0]}
    return scores, jax.tree.map(joined, *evidence)
