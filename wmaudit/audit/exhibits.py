"""The few windows that a report shows frame by frame.

A rollout is a function of its window and the seed, so these are imagined again
instead of every rollout being kept.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import divergence, lpips, rollouts
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.result import CONTEXT, POLICIES, Filmstrip, Match
from wmaudit.audit.windows import Window
from wmaudit.models.interface import WorldModel

_MOST_EXPOSED = 4
_ROLLOUT = Column("reconstruction")


def filmstrips(
    model: WorldModel,
    windows: Sequence[Window],
    scores: Columns,
    recited: NDArray[np.bool_],
    seed: int,
    batch_size: int,
) -> tuple[tuple[Filmstrip, ...], tuple[Filmstrip, ...]]:
    """The median window of each side, and the most exposed members."""
    if _ROLLOUT not in scores:
        return (), ()
    typical = [side[len(side) // 2] for side in _sides(windows, scores[_ROLLOUT])]
    # The lowest raw scores are merely the easiest windows, so calibrated ones rank.
    exposure = next(
        scores[column]
        for method in ("lira", "reference", "blind", None)
        if (column := _ROLLOUT._replace(calibration=method)) in scores
    )
    # Recitals come first, and no unit is shown twice.
    ranked = np.lexsort((exposure, ~recited)).tolist()
    members = [
        r for r in ranked if windows[r].info.member and not windows[r].info.canary
    ]
    best: dict[int, int] = {}
    for row in members:
        best.setdefault(windows[row].info.unit, row)
    rows = typical + list(best.values())[:_MOST_EXPOSED]
    chosen = [windows[row] for row in rows]
    truths = [window.clip.frames[CONTEXT:] for window in chosen]
    shown = _beside(model, chosen, truths, None, seed, batch_size)
    strips = tuple(
        Filmstrip(
            window=windows[row].info,
            score=float(scores[_ROLLOUT][row]),
            context=windows[row].clip.frames[:CONTEXT].copy(),
            truth=truth.copy(),
            imagined=imagined,
            lpips=distances,
        )
        for row, truth, (imagined, distances) in zip(rows, truths, shown, strict=True)
    )
    return strips[: len(typical)], strips[len(typical) :]


def matches(
    model: WorldModel,
    windows: Sequence[Window],
    found: Sequence[divergence.Found],
    seed: int,
    batch_size: int,
) -> Iterator[Match]:
    """For each policy, the member and the non-member whose rollouts came nearest."""
    scores = divergence.columns([each.distance for each in found])
    for policy in POLICIES:
        values = scores[Column("divergence", policy=policy)]
        rows = [side[0] for side in _sides(windows, values)]
        clips = [divergence.nearest_clip(found, row, policy) for row in rows]
        chosen = [windows[row] for row in rows]
        targets = [clip.frames for clip in clips]
        shown = _beside(model, chosen, targets, policy, seed, batch_size)
        for row, clip, (imagined, distances) in zip(rows, clips, shown, strict=True):
            yield Match(
                window=windows[row].info,
                policy=policy,
                score=float(values[row]),
                place=clip.place,
                trained_on=bool(clip.member.all()),
                imagined=imagined,
                nearest=clip.frames.copy(),
                lpips=distances,
            )


def _sides(windows: Sequence[Window], values: NDArray) -> list[list[int]]:
    """The members, then the non-members, if there are any; lowest score first."""
    order = np.argsort(values, kind="stable").tolist()
    plain = [row for row in order if not windows[row].info.canary]
    sides = ([r for r in plain if windows[r].info.member == m] for m in (True, False))
    return [side for side in sides if side]


def _beside(
    model: WorldModel,
    windows: Sequence[Window],
    targets: Sequence[NDArray[np.uint8]],
    policy: str | None,
    seed: int,
    batch_size: int,
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.float64]]]:
    """Yields each window's first rollout and its per-frame LPIPS to its target."""
    for rows in rollouts.in_batches(len(windows), batch_size):
        batch = rollouts.gather([windows[row] for row in rows], batch_size, seed)
        imagined = rollouts.imagine(model, batch, policy)
        padded = np.stack(
            [targets[row] for row in np.resize(rows, batch_size).tolist()]
        )
        distances = lpips.distance(lpips.embed(imagined), lpips.embed(padded))
        pixels = np.asarray(imagined, np.float32)[: len(rows)].clip(0, 1)
        yield from zip(
            np.rint(255 * pixels).astype(np.uint8),
            np.asarray(distances, np.float64)[: len(rows)],
            strict=True,
        )
