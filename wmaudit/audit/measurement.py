"""All that an audit learns from the model and the frames, before it judges."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wmaudit.audit import controls, features, recitals, response
from wmaudit.audit.columns import EACH_STEP, Columns
from wmaudit.audit.samples import Sample
from wmaudit.audit.windows import Window
from wmaudit.models.interface import WorldModel


class Measurements(NamedTuple):
    raw: Columns
    steps: recitals.Steps
    references: Sequence[Columns]
    features: features.Features
    duplicates: controls.Duplicates
    ignores_input: bool


def measure(
    model: WorldModel,
    sample: Sample,
    raw: Columns,
    references: Sequence[Columns],
    *,
    seed: int,
    batch_size: int,
    describe: Callable[[Window], features.Description] = features.describe,
) -> Measurements:
    """Adds to a model's `raw` scores what the controls need."""
    windows = sample.windows
    return Measurements(
        {column: each for column, each in raw.items() if column.horizon != EACH_STEP},
        {c.attack: each for c, each in raw.items() if c.horizon == EACH_STEP},
        references,
        features.features_of(windows, list(map(describe, windows))),
        controls.duplicates(windows, sample.bank),
        response.ignores_input(model, windows, raw, seed, batch_size),
    )
