"""Audits many samples of one footage, and scores each distinct window only once."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks import rollouts, scoring
from wmaudit.audit.attacks.base import Task
from wmaudit.audit.attacks.builtin import BUILT_IN
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.attacks.divergence.attack import columns
from wmaudit.audit.attacks.sizes import Sizes
from wmaudit.audit.inference import features
from wmaudit.audit.inference.judgement import Findings, judge
from wmaudit.audit.inference.measurement import Measurements, measure
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.result import POLICIES
from wmaudit.audit.span import PAPER
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.core.progress import silent
from wmaudit.core.specs import ActionSpec
from wmaudit.nets import perceptual

SEED = 0  # Of every audit, as it is for a user who gives none.

_Key = tuple[tuple[object, ...], int]  # How a model treats a window, and its content.


class CachedAuditor:
    """Gives what `pipeline.audit` would, for samples whose frames are views of `frames`.

    A window's scores depend on its content and the model alone. Divergence depends on
    the bank too, so its distance to every sequence of the footage is kept.
    """

    def __init__(self, frames: NDArray[np.uint8], sizes: Sizes) -> None:
        self._frames, self._sizes = frames, sizes
        parts = np.split(frames, range(0, len(frames), sizes.batch * PAPER.horizon)[1:])
        self._embedded = np.concatenate([perceptual.embed(part) for part in parts])
        self._squares = np.square(self._embedded).sum(1)
        self._scores: dict[_Key, dict[Column, float]] = {}
        self._distances: dict[_Key, NDArray[np.float32]] = {}
        self._descriptions: dict[int, features.Description] = {}

    def audit(self, model: PlantedModel, sample: Sample) -> Findings:
        return judge(sample, self.measure(model, sample), SEED)

    def measure(self, model: PlantedModel, sample: Sample) -> Measurements:
        raw = self._step_scores(model, sample)
        raw |= self.divergence(model, sample, [c for b in sample.banks() for c in b])
        attacks = scoring.plan(model, list(BUILT_IN.values())).attacks
        return measure(self._task(model, sample), attacks, raw, [], {}, self._describe)

    def _task(self, model: PlantedModel, sample: Sample) -> Task:
        return Task(model, sample, SEED, self._sizes, silent)

    def divergence(
        self, model: PlantedModel, sample: Sample, bank: Sequence[Clip]
    ) -> Columns:
        searched = {n: w for n, w in enumerate(sample.windows) if w.searched}
        keys = {n: (model.identity(w.clip), w.key) for n, w in searched.items()}
        new = {
            keys[n]: w for n, w in searched.items() if keys[n] not in self._distances
        }
        self._search(model, new)
        outside = np.full((len(PAPER.horizons), len(self._frames)), np.inf, np.float32)
        for clip in bank:
            first = self._position(clip)
            for row, horizon in zip(outside, PAPER.horizons, strict=True):
                row[first : first + max(0, len(clip) - horizon + 1)] = 0
        found = np.full(
            (len(sample.windows), len(POLICIES), len(PAPER.horizons)), np.nan
        )
        for n, key in keys.items():
            found[n] = (self._distances[key] + outside).min(-1).clip(0)
        return columns(found, PAPER)

    def _step_scores(self, model: PlantedModel, sample: Sample) -> Columns:
        keys = [(model.identity(window.clip), window.key) for window in sample.windows]
        pairs = zip(keys, sample.windows, strict=True)
        if new := {key: window for key, window in pairs if key not in self._scores}:
            attacks, others, _ = scoring.plan(model, list(BUILT_IN.values()))
            unscored = dataclasses.replace(sample, windows=list(new.values()))
            scores, _ = scoring.score_sample(
                self._task(model, unscored),
                [each for each in (*attacks, *others) if not each.searches],
            )
            for row, key in enumerate(new):
                self._scores[key] = {c: values[row] for c, values in scores.items()}
        rows = [self._scores[key] for key in keys]
        return {column: np.array([row[column] for row in rows]) for column in rows[0]}

    def _search(self, model: PlantedModel, new: Mapping[_Key, Window]) -> None:
        """By brute force, since the bank changes from one sample to the next."""
        keys, size = list(new), self._sizes.batch
        for rows in rollouts.in_batches(len(keys), size):
            batch = rollouts.gather([new[keys[row]] for row in rows], size, SEED)
            each = (
                perceptual.embed(rollouts.imagine(model, batch, p)) for p in POLICIES
            )
            imagined = np.stack([np.asarray(x)[: len(rows)] for x in each], axis=1)
            for row, table in zip(rows, self._to_every_start(imagined), strict=True):
                self._distances[keys[row]] = table

    def _to_every_start(self, imagined: NDArray[np.float32]) -> NDArray[np.float32]:
        """`[..., H, D]` embeddings give `[..., horizons, N]` mean distances."""
        flat = imagined.reshape(-1, imagined.shape[-1])
        apart = -2 * flat @ self._embedded.T
        apart += np.square(flat).sum(1, keepdims=True)
        apart += self._squares
        apart = apart.reshape(*imagined.shape[:-1], -1)
        total, means = np.zeros_like(apart[..., 0, :]), []
        for step in range(PAPER.horizon):
            # Sequences that would run past the footage are in no bank.
            total[..., : len(self._frames) - step] += apart[..., step, step:]
            if step + 1 in PAPER.horizons:
                means.append(total / (step + 1))
        return np.stack(means, axis=-2)

    def _position(self, clip: Clip) -> int:
        if not np.shares_memory(clip.frames[0], self._frames):
            raise ValueError("the clip is no view of the footage")
        offset = clip.frames.ctypes.data - self._frames.ctypes.data
        return offset // self._frames.strides[0]

    def _describe(self, window: Window, spec: ActionSpec) -> features.Description:
        if window.key not in self._descriptions:
            self._descriptions[window.key] = features.describe(window, spec)
        return self._descriptions[window.key]
