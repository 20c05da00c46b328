"""The attacker's side of extraction. It sees no label, and no frame but its prompts."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Task
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.extraction.prompts import WEIGHTS, Images, Prompt, thumbnails
from wmaudit.audit.protocols.windows import Window

_ROUNDS = 4  # Times that a drawing is shown back to the model.
_DRAWS = 4  # For each prompt.
_CLIQUE = 2  # A drawing is likely to be a training frame if so many others agree.
_PATCHES = 4  # Along each side of a made-up frame.


class Drawings(NamedTuple):
    """Each has a row for each prompt, with the one draw of it that was picked."""

    thumbnails: Images
    draws: NDArray[np.intp]


def pick(task: Task, prompt: Prompt, windows: Sequence[Window]) -> Drawings:
    """A model draws a frame that it has by heart again and again (Carlini et al., 2023)."""
    draws = range(1 if task.model.deterministic else _DRAWS)
    batches, parts = rollouts.in_batches(len(windows), task.sizes.batch), []
    with task.progress("extraction", len(batches)) as advance:
        for rows in batches:
            some = [windows[row] for row in rows]
            each = [thumbnails(draw(task, prompt, some, n)[1]) for n in draws]
            parts.append(np.stack(each, 1))
            advance()
    drawn = np.concatenate(parts)
    flat = prompt.features(drawn.reshape(-1, *drawn.shape[2:]))
    apart = np.sort(euclidean_distances(flat))[:, 1 : 1 + _CLIQUE].sum(1)
    picked = apart.reshape(drawn.shape[:2]).argmin(1)
    return Drawings(drawn[np.arange(len(drawn)), picked], picked)


def draw(
    task: Task, prompt: Prompt, windows: Sequence[Window], number: int
) -> tuple[Images, Images]:
    """The last frame that the model is first shown, and the next one as it ends up.

    Each round fills the hidden part of the context with the drawing before it.
    """
    batch = _shortened(rollouts.gather(windows, task.sizes.batch, task.seed), task)
    known = prompt.known(np.divide(batch.shown[0], 255, dtype=np.float32))
    guess = np.full_like(known[:, 0], 0.5)
    if prompt is WEIGHTS:
        batch, guess = _made_up(batch, task)
    given = known[:, -1] + prompt.hidden(guess)
    for turn in range(_ROUNDS):
        context = as_bytes(known + prompt.hidden(guess)[:, None])
        shown = dataclasses.replace(batch, frames=context)
        imagined = rollouts.imagine(task.model, shown, None, number * _ROUNDS + turn)
        guess = np.asarray(imagined)[:, 0]
    return given[: len(windows)], guess[: len(windows)]


def as_bytes(frames: Images) -> NDArray[np.uint8]:
    return np.rint(255 * frames.clip(0, 1)).astype(np.uint8)


def blanks(like: Window, count: int) -> list[Window]:
    """Stand-ins for the prompts of `WEIGHTS`, which uses only their shapes and keys."""
    return [dataclasses.replace(like, key=key) for key in range(count)]


def _shortened(batch: Batch, task: Task) -> Batch:
    """To one imagined step, unless the model declares how many it takes."""
    steps = task.sample.span.horizon if task.model.declared.span.horizon else 1
    return dataclasses.replace(
        batch, actions=batch.actions[:, : batch.context - 1 + steps]
    )


def _made_up(batch: Batch, task: Task) -> tuple[Batch, Images]:
    """Random actions, and blotches of random colour at every strength down to none."""
    height, width = batch.frames.shape[2:4]
    frames, actions = [], []
    for rng, like in zip(batch.rngs(rollouts.BLOTCHES), batch.actions, strict=True):
        strength = rng.random()
        colours = strength * rng.random((_PATCHES, _PATCHES, 3))
        colours += (1 - strength) * rng.random(3)
        frames.append(cv2.resize(colours, (width, height)))
        actions.append(rollouts.random_actions(task.model, like.shape, rng))
    vectors = {name: np.zeros_like(each) for name, each in batch.vectors.items()}
    blank = dataclasses.replace(batch, actions=np.stack(actions), vectors=vectors)
    return blank, np.array(frames, np.float32)
