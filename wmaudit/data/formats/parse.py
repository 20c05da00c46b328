"""From one episode's named arrays to an `Episode`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import MIN_SIDE, ActionSpec
from wmaudit.data import images
from wmaudit.data.contents import Contents
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.actions import as_actions, led_to_frame
from wmaudit.data.formats.arrays import (
    REWARD_KEYS,
    Arrays,
    actions_in,
    frames_in,
    optional,
)

_STARTS = ("is_first", "first", "episode_start", "episode_starts")
_ENDS = (
    *("is_last", "is_terminal", "terminated", "truncated", "episode_end"),
    *(
        f"{name}{plural}"
        for name in ("done", "terminal", "timeout", "termination", "truncation")
        for plural in ("", "s")
    ),
)
# These hold one value for each episode, if not a flag for each row.
_PER_EPISODE = ("episode_index", "episode_id", "episode_ids", "episode_ends")


def parse_episode(
    path: Path,
    file: Arrays,
    spec: ActionSpec,
    order: str,
) -> Episode:
    """`order` is one of `ACTION_ORDERS`."""
    keys = {key.lower() for key in file}
    frames_key, saved = frames_in(path, file)
    with images.naming(path):
        frames = images.as_frames(saved, MIN_SIDE)
    actions_key, actions = actions_in(path, file)
    rewards_key, rewards = optional(path, file, REWARD_KEYS) or (None, None)
    _check_one_episode(path, file)
    _check_rows(path, "actions", actions, len(frames))
    if actions.ndim > 2:
        raise UserError(
            f"{path} has actions of shape {actions.shape}. "
            "Save one integer or one vector for each step."
        )
    if rewards is not None:
        _check_rows(path, "rewards", rewards, len(frames))
        if rewards.size != len(rewards):
            raise UserError(
                f"{path} has rewards of shape {rewards.shape}. Save one for each step."
            )
    leads = order == "lead"
    if leads:  # With T-1 rows, nothing says what led to the last frame.
        frames = frames[: max(1, len(actions))]
    steps = len(frames) - 1
    if order == "auto" and len(actions) > steps:
        leads = led_to_frame(path, actions, keys, spec)
    if rewards is not None:
        # Every Dreamer stores a reward in the row of the frame that it arrived with.
        arrived = leads or len(actions) == steps or {"image", "is_first"} <= keys
        rewards = rewards.ravel()[: len(frames)].astype(np.float32)
        rewards = _per_step(rewards, steps, arrived)
    others = (actions_key, rewards_key) if rewards_key else (actions_key,)
    read = {frames_key, *others}
    contents = Contents(
        frames=(frames_key,),
        others=others,
        left_out=tuple(
            k for k in file if k not in read and k.lower() not in (*_STARTS, *_ENDS)
        ),
        blank=images.are_blank(frames),
    )
    actions = as_actions(path, _per_step(actions, steps, leads), spec)
    return Episode(path, frames, actions, rewards, contents)


def _check_one_episode(path: Path, file: Arrays) -> None:
    for name in _PER_EPISODE:
        found = optional(path, file, (name,))
        if found and (count := len(np.unique(found.array))) > 1:
            values = found.array.ravel()
            if name != "episode_ends" or values.max() > 1 or values[:-2].any():
                raise UserError(
                    f"{path} holds several episodes: `{name}` has {count} values. Save "
                    "one episode to a file."
                )
    for name in (*_STARTS, *_ENDS):
        found = optional(path, file, (name,))
        if not found or found.array.size != len(found.array):
            continue
        flags = found.array.ravel() != 0
        # An end that stays set marks a task as done, and is no new episode.
        breaks = flags[1:] if name in _STARTS else flags[:-2] & ~flags[1:-1]
        if breaks.any():
            row = breaks.argmax() + (name in _STARTS)
            raise UserError(
                f"{path} holds several episodes: `{name}` is set at row {row}. Save one "
                "episode to a file, or leave that array out if it marks something else."
            )


def _check_rows(path: Path, name: str, array: NDArray, frames: int) -> None:
    if len(array) not in (frames - 1, frames):
        raise UserError(
            f"{path} has {frames} frames but {len(array)} {name}. "
            f"Save {frames - 1} or {frames}, with time first.\nRow t is taken to have "
            "followed frame t. If it led to that frame, give --actions=lead."
        )


def _per_step(rows: NDArray, steps: int, drop_first: bool) -> NDArray:
    return rows[len(rows) - steps :] if drop_first else rows[:steps]
