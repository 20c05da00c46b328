"""All that an audit learns from the model and the frames, before it judges."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wmaudit.audit.attacks.base import Attack, Evidence, Task
from wmaudit.audit.attacks.builtin import RECONSTRUCTION
from wmaudit.audit.attacks.columns import EACH_STEP, Columns, headlines
from wmaudit.audit.inference import controls, features, recitals, response
from wmaudit.audit.protocols.windows import Window
from wmaudit.core.specs import ActionSpec
from wmaudit.core.world_model import action_spec_of


class Measurements(NamedTuple):
    attacks: Sequence[Attack]
    raw: Columns  # Of those attacks alone.
    others: Columns  # The headlines of what is scored and is no attack.
    steps: recitals.StepErrors
    references: Sequence[Columns]
    features: features.Features
    duplicates: controls.Duplicates
    ignores_input: bool
    collapsed: bool
    embedding_spread: float | None


def measure(
    task: Task,
    attacks: Sequence[Attack],
    raw: Columns,
    references: Sequence[Columns],
    evidence: Mapping[str, Evidence],
    describe: Callable[[Window, ActionSpec], features.Description] = features.describe,
) -> Measurements:
    """Adds to a model's `raw` scores what the controls need."""
    windows, action = task.sample.windows, action_spec_of(task.model)
    names = {attack.name for attack in attacks}
    found = features.features_of(
        windows, [describe(window, action) for window in windows]
    )
    spread = None
    if embedded := evidence.get(RECONSTRUCTION.name):
        # Its rollouts are embeddings, and must be set against a baseline of their kind.
        described = found.described._replace(rollout_baseline=embedded["repeated"])
        found = found._replace(described=described)
        if described.changes.any():
            spread = float(np.median(embedded["spread"][described.changes]))
    return Measurements(
        attacks,
        {c: x for c, x in raw.items() if c.horizon != EACH_STEP and c.attack in names},
        {c: raw[c] for c in headlines(raw) if c.attack not in names},
        {c.attack: each for c, each in raw.items() if c.horizon == EACH_STEP},
        references,
        found,
        controls.duplicates(windows, task.sample.bank),
        response.ignores_input(task, attacks, raw),
        response.is_collapsed(task, spread),
        spread,
    )
