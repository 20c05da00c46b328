"""Draws frames out of a model, and counts the members that they match."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.attacks.base import Task
from wmaudit.audit.extraction import drawing, matching
from wmaudit.audit.extraction.prompts import PROMPTS, WEIGHTS, Prompt, thumbnails
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols.windows import Window
from wmaudit.audit.result import Extraction, Likeness, Place, Redrawn
from wmaudit.stats.permutation import rank_sum_test

LEVEL = 0.01  # Stricter than the verdict's, since it is a second chance of an alarm.
_NEAR = 0.5**0.5  # A match has half the squared error that other units have.
_USUAL_BLANKS, _MOST_PROMPTS = 128, 512
_SHOWN = 10


class _Hit(NamedTuple):
    ratio: float
    drawing: int
    window: int


class _Trial(NamedTuple):
    prompt: Prompt
    windows: list[Window]  # Its prompts.
    drawn: drawing.Drawings
    hits: dict[int, _Hit]  # By unit, the closest first.


def extract(task: Task, units: Units) -> Extraction:
    """Each tested unit, on either side, has the same chance to be matched."""
    every, trials = task.sample.windows, list(_trials(task, units))
    hit = np.array([[u in t.hits for t in trials] for u in range(len(units.member))])
    p_values = rank_sum_test(-hit.astype(float), units.labels, task.seed)

    def excess(redrawn: NDArray[np.bool_]) -> float:
        members, others = redrawn[units.member], redrawn[~units.member]
        return float(max(0, members.sum() - len(members) * others.mean()))

    places: dict[int, Place] = {}
    likenesses = []
    for trial in trials:
        inside = {u: each for u, each in trial.hits.items() if units.member[u]}
        for unit, each in inside.items():
            places.setdefault(unit, _original(trial, each, every)[0])
        likenesses += [
            _beside(task, trial, each) for each in [*inside.values()][:_SHOWN]
        ]
    return Extraction(
        found=bool(p_values.min() < LEVEL),
        p_value=float(p_values.min()),
        excess=excess(hit.max(1)),
        prompts=tuple(
            Redrawn(
                prompt=trial.prompt.name,
                title=trial.prompt.title,
                members=int(redrawn[units.member].sum()),
                non_members=int(redrawn[~units.member].sum()),
                excess=excess(redrawn),
                p_value=float(p_value),
            )
            for trial, redrawn, p_value in zip(trials, hit.T, p_values, strict=True)
        ),
        members=tuple(places.values()),
        likenesses=tuple(likenesses),
    )


def _trials(task: Task, units: Units) -> Iterator[_Trial]:
    every, rows = task.sample.windows, units.rows
    rng = np.random.default_rng(task.seed)
    owners = np.sort(rng.permutation(len(rows))[:_MOST_PROMPTS])
    middles = [every[rows[unit][len(rows[unit]) // 2]] for unit in owners]
    count = min(max(2 * len(rows), _USUAL_BLANKS), 8 * len(rows), _MOST_PROMPTS)
    given = dict.fromkeys(PROMPTS, middles) | {WEIGHTS: drawing.blanks(every[0], count)}
    drawn = {p: drawing.pick(task, p, windows) for p, windows in given.items()}
    apart = matching.to_windows({p: d.thumbnails for p, d in drawn.items()}, every)
    for prompt, table in apart.items():
        nearest = np.stack([own[table[:, own].argmin(1)] for own in rows], 1)
        ratios = matching.relative(np.take_along_axis(table, nearest, 1))
        near = ratios < _NEAR
        if prompt is not WEIGHTS:  # Only its own unit counts for a prompt.
            near &= owners[:, None] == np.arange(len(rows))
        hits: dict[int, _Hit] = {}
        for n, unit in sorted(np.argwhere(near).tolist(), key=lambda x: ratios[*x]):
            hits.setdefault(unit, _Hit(float(ratios[n, unit]), n, nearest[n, unit]))
        yield _Trial(prompt, given[prompt], drawn[prompt], hits)


def _original(
    trial: _Trial, hit: _Hit, every: Sequence[Window]
) -> tuple[Place, NDArray]:
    clip, drawn = every[hit.window].clip, trial.drawn.thumbnails[[hit.drawing]]
    step = int(
        matching.distances(trial.prompt, drawn, thumbnails(clip.frames)).argmin()
    )
    return clip.cut(step, step + 1).place, clip.frames[step].copy()


def _beside(task: Task, trial: _Trial, hit: _Hit) -> Likeness:
    """A drawing is a function of its prompt and the seed, so it is drawn again in full."""
    window, number = trial.windows[hit.drawing], int(trial.drawn.draws[hit.drawing])
    given, drawn = map(
        drawing.as_bytes, drawing.draw(task, trial.prompt, [window], number)
    )
    place, original = _original(trial, hit, task.sample.windows)
    return Likeness(
        title=trial.prompt.title,
        place=place,
        ratio=hit.ratio,
        given=given[0],
        drawn=drawn[0],
        original=original,
    )
