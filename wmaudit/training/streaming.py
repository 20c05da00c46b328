"""Feeds recordings to the loop from disk, so that no more than a few batches are held."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from wmaudit.data.recordings import draw
from wmaudit.data.replay import Segments
from wmaudit.data.seeds import Stream, generator
from wmaudit.runs.folder import Run
from wmaudit.runs.recordings import MEMBERS, load_recordings
from wmaudit.training.agent import Agent, Lesson
from wmaudit.training.programs import Update, by_batch, compile_learning, stacked_shapes

AHEAD = 4  # Batches that are being read while the device works.


class Feed:
    """A batch is a function of the seed and its number, so resuming needs no state."""

    def __init__(
        self, agent: Agent, runs: Sequence[Run], mesh: Mesh, readers: Executor
    ) -> None:
        self._agent, self._mesh, self._readers = agent, mesh, readers
        self._step = runs[0].progress().step
        self._names = [lesson.name for lesson in agent.lessons]
        self._sources = [
            (each.run.config.seed, each.rows(MEMBERS), each.action_range)
            for each in map(load_recordings, runs)
        ]

    def compile(self, lesson: Lesson) -> Update:
        done = max(0, self._step // lesson.every - lesson.start // lesson.every)
        read = functools.partial(self._batch, lesson)
        batches = self._ahead(read, done * lesson.repeats)
        learner = stacked_shapes(self._agent, len(self._sources)).learner
        learn = compile_learning(lesson, learner, read(0), self._mesh)
        return Update(None, lambda replay, key: (key, next(batches)), learn)

    def _ahead(self, read: Callable[[int], Segments], start: int) -> Iterator[Segments]:
        ordered = (self._readers.submit(read, n) for n in itertools.count(start))
        waiting = collections.deque(itertools.islice(ordered, AHEAD))
        for future in ordered:
            waiting.append(future)
            yield waiting.popleft().result()

    def _batch(self, lesson: Lesson, number: int) -> Segments:
        index = number * len(self._names) + self._names.index(lesson.name)
        shape = (lesson.batch_size, lesson.batch_length)
        batches = [
            draw(rows, bounds, generator(seed, Stream.RECORDED_BATCHES, index), *shape)
            for seed, rows, bounds in self._sources
        ]
        return jax.tree.map(self._to_devices, *batches)

    def _to_devices(self, *of_each_run: Any) -> jax.Array:
        stacked = np.stack(of_each_run)
        sharding = by_batch(self._mesh)
        return jax.make_array_from_callback(
            stacked.shape, sharding, stacked.__getitem__
        )
