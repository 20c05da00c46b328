"""Refuses a file that holds several episodes, by the flags that people mark them with."""

from pathlib import Path

import numpy as np

from wmaudit.core.errors import UserError
from wmaudit.data.formats.arrays import Arrays, numbers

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
FLAGS = (*_STARTS, *_ENDS)


def check_one_episode(path: Path, file: Arrays) -> None:
    for name in (key for key in file if key.lower() in _PER_EPISODE):
        values = numbers(path, file, name).ravel()
        flags = name == "episode_ends" and values.max() <= 1 and not values[:-2].any()
        if (count := len(np.unique(values))) > 1 and not flags:
            raise UserError(
                f"{path} holds several episodes: `{name}` has {count} values. Save "
                "one episode to a file."
            )
    for name in (key for key in file if key.lower() in FLAGS):
        values, starts = numbers(path, file, name), name.lower() in _STARTS
        if values.size != len(values):
            continue
        marks = values.ravel() != 0
        # An end that stays set marks a task as done, and is no new episode.
        breaks = marks[1:] if starts else marks[:-2] & ~marks[1:-1]
        if breaks.any():
            raise UserError(
                f"{path} holds several episodes: `{name}` is set at row "
                f"{breaks.argmax() + starts}. Save one episode to a file, or leave that "
                "array out if it marks something else."
            )
