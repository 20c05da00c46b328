"""The few windows that a report shows frame by frame.

A rollout is a function of its window and the seed, so these are imagined again
instead of every rollout being kept.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks import rollouts
from wmaudit.audit.attacks.base import Evidence, Examples, Task
from wmaudit.audit.attacks.columns import Column, Columns
from wmaudit.audit.attacks.divergence.search import nearest_clip
from wmaudit.audit.protocols.windows import Window
from wmaudit.audit.result import POLICIES, Filmstrip, Match
from wmaudit.nets import perceptual

_MOST_EXPOSED = 4


def filmstrips(
    name: str, task: Task, scores: Columns, found: Evidence, exposed: Sequence[int]
) -> Examples:
    """By the attack `name`: each side's median window, and the most exposed members."""
    windows, headline = task.sample.windows, Column(name)
    typical = [side[len(side) // 2] for side in _sides(windows, scores[headline])]
    rows = [*typical, *exposed[:_MOST_EXPOSED]]
    chosen = [windows[row] for row in rows]
    truths = [window.clip.frames[window.context :] for window in chosen]
    shown = _beside(task, chosen, truths, None)
    strips = tuple(
        Filmstrip(
            window=windows[row].info,
            score=float(scores[headline][row]),
            context=windows[row].clip.frames[: windows[row].context].copy(),
            truth=truth.copy(),
            imagined=imagined,
            lpips=distances,
        )
        for row, truth, (imagined, distances) in zip(rows, truths, shown, strict=True)
    )
    return Examples(strips[: len(typical)], strips[len(typical) :])


def matches(
    name: str, task: Task, scores: Columns, found: Evidence, exposed: Sequence[int]
) -> Examples:
    """For each policy, the member and the non-member whose rollouts came nearest."""
    windows, nearest = task.sample.windows, []
    for policy in POLICIES:
        values = scores[Column(name, policy=policy)]
        rows = [side[0] for side in _sides(windows, values)]
        clips = [nearest_clip(task, found, row, policy) for row in rows]
        chosen = [windows[row] for row in rows]
        shown = _beside(task, chosen, [clip.frames for clip in clips], policy)
        nearest += [
            Match(
                window=windows[row].info,
                policy=policy,
                score=float(values[row]),
                place=clip.place,
                trained_on=bool(clip.member.all()),
                imagined=imagined,
                nearest=clip.frames.copy(),
                lpips=distances,
            )
            for row, clip, (imagined, distances) in zip(rows, clips, shown, strict=True)
        ]
    return Examples(matches=tuple(nearest))


def _sides(windows: Sequence[Window], values: NDArray) -> list[list[int]]:
    """The members, then the non-members, if there are any; lowest score first."""
    order = np.argsort(values, kind="stable").tolist()
    plain = [row for row in order if not windows[row].info.canary]
    sides = ([r for r in plain if windows[r].info.member == m] for m in (True, False))
    return [side for side in sides if side]


def _beside(
    task: Task,
    windows: Sequence[Window],
    targets: Sequence[NDArray[np.uint8]],
    policy: str | None,
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.float64]]]:
    """Yields each window's first rollout and its per-frame LPIPS to its target."""
    model, seed, batch_size = task.model, task.seed, task.sizes.batch
    for rows in rollouts.in_batches(len(windows), batch_size):
        batch = rollouts.gather([windows[row] for row in rows], batch_size, seed)
        imagined = rollouts.imagine(model, batch, policy)
        padded = np.stack(
            [targets[row] for row in np.resize(rows, batch_size).tolist()]
        )
        distances = perceptual.distance(
            perceptual.embed(imagined), perceptual.embed(padded)
        )
        pixels = np.asarray(imagined, np.float32)[: len(rows)].clip(0, 1)
        yield from zip(
            np.rint(255 * pixels).astype(np.uint8),
            np.asarray(distances, np.float64)[: len(rows)],
            strict=True,
        )
