"""Reads actions that were saved as integers, one-hot rows or vectors."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec, Continuous, Discrete


def smallest_spec(actions: NDArray) -> ActionSpec:
    """That holds one episode's actions, whatever their range."""
    width = math.prod(actions.shape[1:])
    if width == 1 and _is_whole(actions):
        return Discrete(int(actions.max(initial=0)) + 1)
    return Discrete(width) if _is_one_hot(actions) else Continuous.unit(width)


def led_to_frame(
    path: Path, actions: NDArray, keys: set[str], spec: ActionSpec
) -> bool:
    """With an action for every frame, tells whether each came before its frame.

    DreamerV2 and Crafter store the action that led to a frame, under `action`, with
    zeros in the first row. DreamerV3 and the documented layout store the action that
    followed it. Zeros are surely padding only if one-hot, or beside the arrays that
    Crafter's recorder adds; a `discount` hints at it.
    """
    if len(actions) == 1 or actions[0].any():
        return False
    if {"discount", "semantic", "player_pos"} <= keys:
        return True
    vectors = actions[0].size > 1 or not _is_whole(actions)
    one_hot = isinstance(spec, Discrete) and _is_one_hot(actions)
    if not one_hot and "actions" in keys:
        return False
    if vectors and actions[-1].any() and (one_hot or "discount" in keys):
        return True
    if not vectors and "discount" not in keys:
        return False
    raise UserError(
        f"{path} is ambiguous: its first action is zero, so each action may have led "
        "to its frame or followed it.\n"
        "Give --actions=lead or --actions=follow."
    )


def as_actions(path: Path, actions: NDArray, spec: ActionSpec) -> NDArray:
    columns = actions[:, None] if actions.ndim == 1 else actions
    if isinstance(spec, Continuous):
        if columns.shape[1] != spec.size:
            raise UserError(
                f"{path} has actions of {columns.shape[1]} numbers, where {spec.size} are "
                "needed. Record every episode with the model's action set."
            )
        return columns.astype(np.float32)
    num_actions = spec.size
    if _is_one_hot(actions):
        if not actions.any(1).all():
            raise UserError(
                f"{path} has a blank one-hot action at step {actions.any(1).argmin()}. "
                "Save one episode to a file, without padding."
            )
        if num_actions != actions.shape[1]:
            raise UserError(
                f"{path} has one-hot actions of width {actions.shape[1]}, but the "
                f"model has {num_actions} actions. Record with the model's action set."
            )
        return actions.argmax(1).astype(np.int32)
    if columns.shape[1] != 1 or not _is_whole(columns):
        raise UserError(
            f"{path} has actions that are neither integers nor one-hot. "
            f"Save them as integers from 0 to {num_actions - 1}, or give the model an "
            "`action_range` if it takes vectors."
        )
    outside = columns[(columns < 0) | (columns >= num_actions)]
    if outside.size:
        raise UserError(
            f"{path} has action {outside[0]:g}, but actions run from 0 to "
            f"{num_actions - 1}. Record with the model's action set."
        )
    return columns[:, 0].astype(np.int32)


def _is_one_hot(actions: NDArray) -> bool:
    """True also if some rows are blank, as a padding row is."""
    return (
        actions.ndim == 2
        and actions.shape[1] > 1
        and bool(np.isin(actions, (0, 1)).all() and (actions.sum(1) <= 1).all())
    )


def _is_whole(actions: NDArray) -> bool:
    return np.array_equal(actions, np.rint(actions))
