"""Reads recordings as a model wants them, for an audit."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.models.declared import as_size, declared_by
from wmaudit.audit.span import Asked
from wmaudit.core.world_model import action_spec_of
from wmaudit.data import action_order
from wmaudit.data.choices import Reading, names
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.dataset import each_episode
from wmaudit.data.spill import on_disk


def span_for(model: Any, asked: Asked) -> Asked:
    """What the model declares, where nothing else is `asked`."""
    return dataclasses.replace(declared_by(model).span, **asked.given)


def reading_for(
    models: Sequence[Any],
    actions: str,
    cameras: str | Sequence[str],
    frame_size: int | tuple[int, int] | None,
    group_by: str,
) -> Reading:
    """The first of `models` is the one under audit."""
    own = declared_by(models[0])
    vectors = [name for each in models for name in declared_by(each).vectors]
    size = as_size(frame_size) or own.frame_size
    return Reading(
        actions, names(cameras) or own.cameras, size, names(vectors), group_by
    )


def read_sides(
    model: Any, sides: Sequence[Path], how: Reading, check_actions: bool
) -> list[list[Episode]]:
    spec = action_spec_of(CheckedModel(model))
    read = [on_disk(each_episode(side, spec, how), side) for side in sides]
    if check_actions:
        onsets = {
            s: action_order.onset(r, spec) for s, r in zip(sides, read, strict=True)
        }
        action_order.check(onsets, how.actions)
    return read
