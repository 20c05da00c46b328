"""From one episode's named arrays to an `Episode`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.data.episode_files.actions import as_actions, led_to_frame
from wmaudit.data.episode_files.arrays import (
    ACTION_KEYS,
    FRAME_KEYS,
    REWARD_KEYS,
    Arrays,
    optional,
    required,
)
from wmaudit.data.episodes import MIN_SIDE, Episode
from wmaudit.data.images import channels_last, naming, to_rgb
from wmaudit.errors import UserError

_STARTS = ("is_first", "first", "episode_starts")
_ENDS = (
    *("is_last", "done", "dones", "terminals", "timeouts"),
    *("terminated", "truncated", "terminations", "truncations"),
)


def parse_episode(path: Path, file: Arrays, num_actions: int | None) -> Episode:
    """With no `num_actions`, its actions are continuous vectors."""
    keys = {key.lower() for key in file}
    frames = _as_rgb(path, required(path, file, FRAME_KEYS, min_rank=3))
    actions = required(path, file, ACTION_KEYS)
    rewards = optional(path, file, REWARD_KEYS)
    _check_one_episode(path, file)
    steps = len(frames) - 1
    _check_rows(path, "actions", actions, len(frames))
    if actions.ndim > 2:
        raise UserError(
            f"{path} has actions of shape {actions.shape}. "
            "Save one integer or one vector for each step."
        )
    leads = len(actions) > steps and led_to_frame(path, actions, keys, num_actions)
    if rewards is not None:
        _check_rows(path, "rewards", rewards, len(frames))
        if rewards.size != len(rewards):
            raise UserError(
                f"{path} has rewards of shape {rewards.shape}. Save one for each step."
            )
        # Every Dreamer stores a reward in the row of the frame that it arrived with.
        arrived = leads or len(actions) == steps or {"image", "is_first"} <= keys
        rewards = _per_step(rewards.ravel().astype(np.float32), steps, arrived)
    actions = as_actions(path, _per_step(actions, steps, leads), num_actions)
    return Episode(path, frames, actions, rewards)


def _check_one_episode(path: Path, file: Arrays) -> None:
    for name in (*_STARTS, *_ENDS):
        flags = optional(path, file, (name,))
        if flags is None or flags.size != len(flags):
            continue
        flags = flags.ravel() != 0
        # An end that stays set marks a task as done, and is no new episode.
        breaks = flags[1:] if name in _STARTS else flags[:-2] & ~flags[1:-1]
        if breaks.any():
            row = breaks.argmax() + (name in _STARTS)
            raise UserError(
                f"{path} holds several episodes: `{name}` is set at row {row}. Save one "
                "episode to a file, or leave that array out if it marks something else."
            )


def _as_rgb(path: Path, saved: NDArray) -> NDArray[np.uint8]:
    frames = channels_last(saved)
    found = f"{path} has frames of shape {saved.shape}"
    if frames.ndim == 4 and frames.shape[3] == 4:
        raise UserError(
            f"{found}, which is ambiguous: RGBA, or stacks of four grey frames.\n"
            "Keep the first three channels, or the newest frame of each stack."
        )
    if frames.ndim != 4 or frames.shape[3] not in (1, 3) or not len(frames):
        raise UserError(
            f"{found}.\nSave one episode as [T, height, width], "
            "[T, height, width, 3] or [T, 3, height, width]."
        )
    if min(frames.shape[1:3]) < MIN_SIDE:
        raise UserError(
            f"{found}. Put time first, and make each side {MIN_SIDE} pixels or more."
        )
    with naming(path):
        return to_rgb(frames)


def _check_rows(path: Path, name: str, array: NDArray, frames: int) -> None:
    if len(array) not in (frames - 1, frames):
        raise UserError(
            f"{path} has {frames} frames but {len(array)} {name}. "
            f"Save {frames - 1}, with time as the first axis, so that "
            "row t is what followed frame t, and not what led to it."
        )


def _per_step(rows: NDArray, steps: int, drop_first: bool) -> NDArray:
    return rows[len(rows) - steps :] if drop_first else rows[:steps]
