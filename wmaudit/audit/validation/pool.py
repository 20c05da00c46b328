"""Scores that are taken once and then serve every split of the same play."""

import dataclasses
import functools

import jax
import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import lpips, nearest, rollouts, scoring
from wmaudit.audit.bank import Bank
from wmaudit.audit.columns import Columns
from wmaudit.audit.features import blind_features
from wmaudit.audit.progress import Progress
from wmaudit.audit.protocols import blocks
from wmaudit.audit.result import HORIZON, POLICIES, WindowInfo
from wmaudit.audit.samples import Sample
from wmaudit.audit.sizes import Sizes
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.audit.windows import training_data
from wmaudit.data.ledger import Ledger
from wmaudit.data.steps import Steps


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pool:
    """A window from each block of the agent's play, then from each of random play."""

    windows: list[WindowInfo]
    agent_windows: int
    features: NDArray[np.float64]
    unseen: Columns  # From a model that saw nothing.
    seen: Columns  # From one that memorised the agent's play; its windows only.
    # From the first model's rollouts to the sequence at each step of the agent's play.
    distances: NDArray[np.float32]  # [W, POLICIES, steps]


def measure(
    agent: Steps,
    random: Steps,
    num_actions: int,
    *,
    strength: float,
    seed: int,
    sizes: Sizes,
    progress: Progress,
) -> Pool:
    whole = Ledger(seed=seed, holdout=0)
    sample = blocks.shadow((agent, whole), (random, whole))
    played = training_data(sample.bank)
    own = dataclasses.replace(
        sample, windows=[w for w in sample.windows if w.info.member]
    )
    blank = PlantedModel(num_actions)
    score = functools.partial(
        scoring.score_sample,
        chosen=("reconstruction", "loss", "divergence"),
        seed=seed,
        sizes=sizes,
        progress=progress,
    )
    return Pool(
        windows=[window.info for window in sample.windows],
        agent_windows=len(own.windows),
        features=blind_features(sample.windows),
        unseen=score(blank, sample)[0],
        seen=score(PlantedModel(num_actions, played, strength), own)[0],
        distances=_all_distances(blank, sample, Bank(played), seed, sizes, progress),
    )


def _all_distances(
    model: PlantedModel,
    sample: Sample,
    bank: Bank,
    seed: int,
    sizes: Sizes,
    progress: Progress,
) -> NDArray[np.float32]:
    """By brute force, since the paper's bank changes with the split."""
    positions = np.arange(len(bank) + HORIZON - 1)
    pieces = rollouts.in_batches(len(positions), sizes.batch * HORIZON)
    frames = jax.numpy.concatenate([lpips.embed(bank.frames(p)) for p in pieces])
    against = frames, nearest.squares(frames), bank.room(positions[: len(bank)])
    batches = rollouts.in_batches(len(sample.windows), sizes.batch)
    table = np.empty((len(sample.windows), len(POLICIES), len(bank)), np.float32)
    with progress("the paper's bank", len(batches)) as advance:
        for rows in batches:
            batch = rollouts.gather(
                [sample.windows[r] for r in rows], sizes.batch, seed
            )
            for index, policy in enumerate(POLICIES):
                imagined = lpips.embed(rollouts.imagine(model, batch, policy))
                table[rows, index] = _longest(imagined, *against)[: len(rows)]
            advance()
    return table


@jax.jit
def _longest(imagined: jax.Array, *against: jax.Array) -> jax.Array:
    means = nearest.sequence_distances(imagined, nearest.squares(imagined), *against)
    return means[:, -1]
